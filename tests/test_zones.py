"""Zone arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

from crowdtool.geometry import Camera, Grid
from crowdtool.monitoring.floor import Maps, sight_of
from crowdtool.monitoring.site import SiteCamera, Zone
from crowdtool.monitoring.zones import KN_PER_KG, ZoneCells, level_of_service

SIZE = 360, 640
GROUND = Grid((12, 12), 0.1, (-1, -1), "m")


def even(per_m2):
    people = np.full(GROUND.size, per_m2 * 0.01)
    return Maps(
        people,
        80 * people,
        np.stack([0.2 * people] * 2),
        (2, 2),
        np.ones((3, *GROUND.size)),
        0 * people,
    )


def measure(cells, maps, mean_mass_kg=None):
    return cells.measure(maps.window(cells.window), mean_mass_kg)


def cells_of(*corners):
    return ZoneCells(Zone(np.pad(np.array(corners, float), ((0, 0), (0, 1))), "queue", 4), GROUND)


@pytest.mark.parametrize("seed", range(5))
def test_an_even_crowd_reads_its_density_in_any_polygon(seed):
    rng = np.random.default_rng(seed)
    turns = (np.arange(7) + rng.random(7)) * 2 * np.pi / 7
    cells = cells_of(
        *(5 + rng.uniform(1, 5, (7, 1)) * np.column_stack([np.cos(turns), np.sin(turns)]))
    )
    found, known_mass = measure(cells, even(4.0)), measure(cells, even(4.0), 75.0)
    assert (
        found.people_per_m2.value,
        found.kg_per_m2.value,
        found.patch_people_per_m2,
    ) == pytest.approx((4, 320, 4))
    assert found.people_per_m2.low < 4 < found.people_per_m2.high
    assert known_mass.kg_per_m2.value * KN_PER_KG == pytest.approx(2.94, abs=0.005)


def test_the_worst_patch_is_found_and_unseen_floor_is_not_empty():
    cells, maps = cells_of((0, 0), (10, 0), (10, 10), (0, 10)), even(1.0)
    maps.people[70:90, 20:40] = 0.05
    whole = measure(cells, maps)
    assert (whole.patch_people_per_m2, *whole.patch_m) == pytest.approx((5, 2, 7))
    maps.sight[:, :14] = 0
    most = measure(cells, maps)
    assert most.known and most.seen_share == pytest.approx(0.96)
    assert most.people_per_m2.high > whole.people_per_m2.high + 0.1
    maps.sight[:, :20] = 0
    assert not measure(cells, maps).known


def test_floor_is_unseen_if_out_of_frame_too_far_or_marked_blind():
    camera = Camera.looking_at(np.array([0.0, -10, 5]), np.array([0.0, 5, 0]), 60, SIZE)
    mounted = SiteCamera(camera, blind_m=(np.array([[-1, 2], [1, 2], [1, 3], [-1, 3]]),))
    along = sight_of(mounted, Grid((40, 1), 1, (-0.5, -15), "m"), SIZE)[0, :, 0]
    assert np.flatnonzero(along).tolist() == [*range(9, 17), *range(18, 26)]  # to 20.8 m deep
    assert along[15] == pytest.approx(3.35 / np.hypot(3.35, 10.5))


def test_hidden_people_are_added_behind_a_crowd_and_most_for_a_low_camera():
    def gains(per_m2, height_m):
        """At the edges of a block of people that face the camera, and face away."""
        camera = Camera.looking_at(np.array([5.0, -15, height_m]), np.array([5.0, 4, 0]), 30, SIZE)
        maps = replace(even(per_m2), sight=sight_of(SiteCamera(camera), GROUND, SIZE))
        maps.people[:30] = maps.people[70:] = 0
        return maps.with_hidden().people[[30, 69], 50] * 100 / per_m2

    (front, back), (_, high), (_, sparse) = gains(4, 6), gains(4, 20), gains(0.2, 6)
    assert 1 <= front < 1.05 and sparse < 1.05 < high < back < 2


def test_levels_of_service_are_fruins():
    assert [level_of_service(use, 2.5) for use in ("walkway", "stairs", "queue")] == list("FED")
    assert [
        level_of_service("walkway", 1 / (feet * 0.0929)) for feet in (36, 30, 20, 12, 7, 4)
    ] == list("ABCDEF")


def test_risk_widens_an_interval_by_its_share_of_the_people():
    cells, maps = cells_of((0, 0), (10, 0), (10, 10), (0, 10)), even(2.0)
    plain, risky = measure(cells, maps), measure(cells, replace(maps, risk=maps.risk + 0.25))
    assert risky.people_per_m2.value == plain.people_per_m2.value
    assert risky.people_per_m2.high - plain.people_per_m2.high == pytest.approx(0.5, rel=0.05)
    assert risky.kg_per_m2.high - plain.kg_per_m2.high == pytest.approx(40, rel=0.05)
