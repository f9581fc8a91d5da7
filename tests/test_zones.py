"""Site files, zone arithmetic, alarms and the checks on a camera's pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.io.images import read_image
from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.floor import Maps, sight_of
from crowdtool.monitoring.health import Health
from crowdtool.monitoring.site import SiteCamera, Zone, read_site
from crowdtool.monitoring.zones import KN_PER_KG, ZoneCells, level_of_service

SITE = """\
cameras:
  01:
    source: rtsp://user:secret@127.0.0.1:1/a
    calibration: {width: 640, height: 360, fx: 400, fy: 400, cx: 320, cy: 180,
                  rvec: [2, 0, 0], tvec: [-2, 1, 9]}
zones:
  NO:
    corners_m: [[0, 0, 0], [4, 0, 0], [4, 5, 1], [0, 5, 1]]
    use: Stairs
    max_people_per_m2: 2,5
"""


def site_of(folder, text=SITE):
    (folder / "site.yaml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return read_site(folder / "site.yaml")


def test_a_site_keeps_its_names_and_its_slope(tmp_path):
    site = site_of(tmp_path)
    assert (list(site.cameras), site.zones["NO"].max_people_per_m2, site.live) == (
        ["01"],
        2.5,
        True,
    )
    assert "secret" not in repr(site)
    floor_m = site.ground().world_points_m([0]).reshape(-1, 3)
    np.testing.assert_allclose(floor_m[:, 2], (floor_m[:, 1] / 5).clip(0, 1), atol=0.6)
    inside = ((floor_m[:, :2] > 0) & (floor_m[:, :2] < (4, 5))).all(1)
    np.testing.assert_allclose(floor_m[inside, 2], floor_m[inside, 1] / 5, atol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("use: Stairs", "use: stair", "zones.NO.use.*'stairs'"),
        ("    max_people_per_m2: 2,5\n", "", "zones.NO: add the field 'max_people_per_m2'"),
        ("2,5", "nan", "zones.NO.max_people_per_m2"),
        ("2,5", "2\n    max_kn_per_m2: 500", "zones.NO.max_kn_per_m2"),
        ("2,5", "2\n    max_kn_m2: 5", "Did you mean 'max_kn_per_m2'"),
        ("[4, 0, 0], [4, 5, 1]", "[4, 5, 1], [4, 0, 0]", "zones.NO.corners_m: its sides cross"),
        ("[4, 0, 0]", "[4, 0]", "zones.NO.corners_m"),
        ("[4, 0, 0], [4, 5, 1], [0, 5, 1]", "[400, 0, 0], [400, 500, 1], [0, 500, 1]", "in metres"),
        ("rtsp:", "file:", "cameras.01.source"),
        ("rtsp://user:secret@127.0.0.1:1/a", "absent.mp4", "cameras.01.source.*does not exist"),
        ("rtsp://user:secret@127.0.0.1:1/a", ".", "cameras.01.fps"),
        ("1:1/a", "1:1/a: b", "line 3"),
        ("tvec: [-2, 1, 9]", "tvec: [-200, 100, 900]", "cameras.01: it stands"),
        ("zones:", "a: &a [1]\nb: *a\nzones:", "aliases"),
        ("zones:", "#" * 2**20 + "\nzones:", "limit of 1 MB"),
        (
            "zones:",
            "zones:\n  B: {corners_m: [[0,3],[4,3],[4,5]], use: queue, max_people_per_m2: 2}",
            "different heights",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_sites_errors_name_the_field(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause) as raised:
        site_of(tmp_path, SITE.replace(old, new))
    assert "site.yaml" in str(raised.value) and "secret" not in str(raised.value)


def test_a_site_file_is_never_run(tmp_path):
    name = f"name: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]\n"
    site_of(tmp_path, name + SITE)
    assert not (tmp_path / "ran").exists()


SIZE = 360, 640
GROUND = Grid((12, 12), 0.1, (-1, -1), "m")


def even(per_m2):
    people = np.full(GROUND.size, per_m2 * 0.01)
    return Maps(
        people, 80 * people, np.stack([0.2 * people] * 2), (2, 2), np.ones((3, *GROUND.size))
    )


def cells_of(*corners):
    return ZoneCells(Zone(np.pad(np.array(corners, float), ((0, 0), (0, 1))), "queue", 4), GROUND)


@pytest.mark.parametrize("seed", range(5))
def test_an_even_crowd_reads_its_density_in_any_polygon(seed):
    rng = np.random.default_rng(seed)
    turns = (np.arange(7) + rng.random(7)) * 2 * np.pi / 7
    cells = cells_of(
        *(5 + rng.uniform(1, 5, (7, 1)) * np.column_stack([np.cos(turns), np.sin(turns)]))
    )
    found, known_mass = cells.measure(even(4.0)), cells.measure(even(4.0), 75.0)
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
    whole = cells.measure(maps)
    assert (whole.patch_people_per_m2, *whole.patch_m) == pytest.approx((5, 2, 7))
    maps.sight[:, :14] = 0
    most = cells.measure(maps)
    assert most.known and most.seen_share == pytest.approx(0.96)
    assert most.people_per_m2.high > whole.people_per_m2.high + 0.1
    maps.sight[:, :20] = 0
    assert not cells.measure(maps).known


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


def test_an_alarm_holds_through_flicker_and_blindness():
    alarm = Alarm(4.0)
    story = [
        (0, 3.9, True, "ok"),
        (1, 0.0, False, "unknown"),
        (2, 4.0, False, "alarm"),  # the part that is seen is enough
        (20, 3.7, True, "alarm"),
        (21, 3.5, True, "alarm"),
        (30, 0.0, False, "alarm"),
        (31, 3.5, True, "alarm"),
        (36, 3.5, True, "ok"),
        (37, np.nan, True, "unknown"),
    ]
    assert [alarm.update(high, known, s) for s, high, known, _ in story] == [
        row[3] for row in story
    ]
    assert Alarm(None).update(9, True, 0) == "no limit"


LOWER_HALF = np.mgrid[0.1:0.9:20j, 0.45:0.95:20j].reshape(2, -1).T


@pytest.fixture(scope="module")
def terrace(real_data):
    folder = real_data("EPFL_Terrace/Image_subsets")
    return lambda camera, frame: read_image(folder / f"C{camera}/{frame}.jpg")


def test_a_real_camera_with_people_passing_is_sound(terrace):
    health = Health(LOWER_HALF)
    assert {health.check(terrace(2, frame), frame / 25) for frame in range(100, 2500, 50)} == {"ok"}
    assert health.check(terrace(2, 2500) // 2, 100) == "ok"  # the light dims


def test_faults_are_named_and_end_with_their_cause(terrace):
    picture, health = terrace(1, 600), Health(LOWER_HALF, terrace(1, 100))
    bagged, rng = picture.copy(), np.random.default_rng(0)
    bagged[:, :150] = 40
    faults = {
        "covered": [0 * picture, 0 * picture + 255, bagged, cv2.blur(picture, (90, 90))],
        "moved": [
            np.roll(picture, 8, 1),
            np.roll(picture, -60, 0),
            terrace(3, 600),
            picture[::-1].copy(),
            rng.integers(256, size=picture.shape, dtype=np.uint8),
        ],
    }
    for fault, pictures in faults.items():
        for spoilt in pictures:
            assert [health.check(spoilt, 0), health.check(spoilt, 1), health.check(picture, 2)] == [
                fault,
                fault,
                "ok",
            ]
    stuck = [
        cv2.putText(picture.copy(), f"12:00:0{s}", (5, 12), 0, 0.4, (255,) * 3) for s in range(3, 9)
    ]
    assert [health.check(x, s) for s, x in enumerate(stuck, 3)] == ["ok"] * 4 + ["frozen"] * 2
    assert health.check(terrace(1, 625), 9) == "ok"
