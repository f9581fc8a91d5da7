"""Cameras from people whose measurements follow from a known camera, without the model."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
import yaml

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.camera_file import camera_from, described
from crowdtool.geometry.from_people import Length, camera_from_people
from crowdtool.geometry.joining import join_by_people, join_by_points
from crowdtool.geometry.lenses import OpenCVLens, TsaiLens, undistort
from crowdtool.geometry.sightings import Sightings
from crowdtool.geometry.uncertainty import area_spread, nudged, on_level

SIZE = 720, 1280
SHARED = dict(scale=(0, 0.03), scale_trend=(0, 0.05), angle=(0, 0.08))
SHARED |= dict(angle_trend=(0, 0.2), lean=(0, 0.2))
ZONE_M = np.array([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], float)


def camera_at(x, y, z, fov_deg=50, roll_deg=0.0):
    camera = Camera.looking_at(np.array([x, y, z], float), np.zeros(3), fov_deg, SIZE)
    return nudged(camera, np.radians([0, 0, roll_deg, 0, 0, 0, 0, 0]))


def crowd(count=300, seed=0, reach_m=(5, 5)):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3)) * (*reach_m, 0)


def seen(camera, feet_m, seed=0, moments=30, adult_m=1.7, reads_m=1.7):
    """As by a model that cannot tell a tall person from a near one."""
    heights_m = adult_m * np.random.default_rng(9).normal(1, 0.05, len(feet_m))
    heads_m = feet_m + np.outer(0.94 * heights_m, (0, 0, 1))
    rng, count = np.random.default_rng(seed), len(feet_m)
    head_px, foot_px = camera.project(heads_m)[0], camera.project(feet_m)[0]
    px_per_m = camera.scale_at(heads_m)[0] * heights_m / reads_m
    above_rad = np.arcsin(-camera.rays((head_px + foot_px) / 2)[:, 2])
    return Sightings(
        SIZE,
        np.arange(count) % moments,
        head_px + rng.normal(0, 1, (count, 2)),
        foot_px + rng.normal(0, 0.08, (count, 2)) * px_per_m[:, None],
        0.08 * px_per_m,
        px_per_m * np.exp(rng.normal(0, 0.04, count)),
        np.full(count, 0.07),
        np.full(count, reads_m),
        above_rad + rng.normal(0, 0.08, count),
        np.full(count, 0.08),
        np.ones(count),
        SHARED,
    )[camera.sees(heads_m)]


def area_share(camera, true):
    return shapely.Polygon(on_level(camera, true.project(ZONE_M)[0])[:, :2]).area / 16


@pytest.mark.parametrize(
    "true",
    [camera_at(0, -12, 6), camera_at(0, -9, 2.4, 45, -4), camera_at(0, -40, 25, 14, 8)],
    ids=["pole", "low", "zoomed"],
)
def test_people_give_the_camera(true):
    camera = camera_from_people(seen(true, crowd()).as_ruler())
    assert camera.centre_m[2] == pytest.approx(true.centre_m[2], rel=0.1)
    assert camera.pitch_deg == pytest.approx(true.pitch_deg, abs=2.5)
    assert camera.rotation[0, 2] == pytest.approx(true.rotation[0, 2], abs=0.02)  # its roll
    assert area_share(camera, true) == pytest.approx(1, abs=0.08)


def test_a_barrel_lens_is_found_where_people_reach_the_corners():
    true = replace(camera_at(0, -6, 6, 60), lens=OpenCVLens(-0.13))
    camera = camera_from_people(seen(true, crowd(1200, reach_m=(14, 9))).as_ruler())
    assert camera.lens.kappa > 0.08


def test_the_adults_height_and_the_cameras_each_set_the_scale():
    true = camera_at(0, -12, 6)
    people = seen(true, crowd(), adult_m=1.55)
    assert area_share(camera_from_people(people.as_ruler()), true) > 1.14
    assert area_share(camera_from_people(people.as_ruler(1.55)), true) == pytest.approx(1, abs=0.06)
    assert camera_from_people(people.as_ruler(), 6.0).centre_m[2] == pytest.approx(6, abs=0.05)


def test_a_known_length_holds_and_narrows_the_areas_and_a_wrong_one_is_refused():
    true, ends_m = camera_at(0, -14, 4), np.array([(0, -4, 0), (0, 4, 0)], float)
    people, ends_px = seen(true, crowd()).as_ruler(), true.project(ends_m)[0]
    alone, helped = (camera_from_people(people, length=x) for x in (None, Length(ends_px, 8)))
    assert np.linalg.norm(np.subtract(*on_level(helped, ends_px))) == pytest.approx(8, rel=0.01)
    zone_px = true.project(ZONE_M)[0]
    assert area_spread(helped, zone_px) < 0.6 * area_spread(alone, zone_px)
    with pytest.raises(InputError, match="does not agree with what you measured"):
        camera_from_people(people, length=Length(ends_px, 8 / 0.3048))  # in feet


@pytest.mark.parametrize(
    ("true", "feet_m", "message"),
    [
        (camera_at(0, -12, 6), crowd(12), "20 are needed"),
        (camera_at(0, -12, 6), np.tile(crowd(6), (50, 1)), "20 are needed"),  # standing still
        (camera_at(0, -12, 6), crowd(reach_m=(8, 0.1)), "one row"),
        (camera_at(0, -1, 14), crowd(), "from straight above"),
        (camera_at(0, -14, 7), crowd() @ [[1, 0, 0], [0, 1, 0.45], [0, 0, 1]], "one level floor"),
    ],
    ids=["few", "still", "row", "overhead", "stands"],
)
def test_what_cannot_give_a_camera_is_refused(true, feet_m, message):
    with pytest.raises(InputError, match=message):
        camera_from_people(seen(true, feet_m).as_ruler())


def test_an_areas_spread_follows_from_the_heights_and_survives_a_file(tmp_path):
    true, covariance = camera_at(3, -12, 6), np.zeros((8, 8))
    up = true.rotation[:, 2]
    covariance[3:6, 3:6] = np.outer(up, up) * 0.12**2  # 2% of the height, so 4% of any area
    camera, zone_px = replace(true, covariance=covariance), true.project(ZONE_M)[0]
    assert area_spread(true, zone_px) == 0
    (path := tmp_path / "camera.yaml").write_text(yaml.safe_dump(described(camera)))
    turned = camera.in_world(cv2.Rodrigues(np.array([0, 0, 2.0]))[0], (5, 1, 0))
    for same in (camera, turned, camera_from(str(path), "camera", tmp_path)):
        assert area_spread(same, zone_px) == pytest.approx(0.04, rel=0.01)
    path.write_text(yaml.safe_dump(described(replace(true, covariance=-covariance))))
    with pytest.raises(InputError, match="no covariance matrix"):
        camera_from(str(path), "camera", tmp_path)


@pytest.mark.parametrize("kappa", [-0.2, 0.0, 0.3])
def test_a_tsai_lens_is_undone(kappa):
    ideal = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2))
    np.testing.assert_allclose(undistort(lens := TsaiLens(kappa), lens.distort(ideal)[0]), ideal)


@pytest.fixture(scope="module")
def three():
    trues = camera_at(0, -12, 5), camera_at(11, 4, 3, 45, 3), camera_at(-9, 9, 7, 40)
    peoples = [seen(true, crowd(240), seed).as_ruler() for seed, true in enumerate(trues)]
    peoples[1] = replace(peoples[1], above_rad=peoples[1].above_rad + 0.04)  # a shared error
    return trues, [(camera_from_people(people), people) for people in peoples]


def disagreement_m(cameras, trues):
    floors = [on_level(c, true.project(ZONE_M)[0]) for c, true in zip(cameras, trues)]
    return max(np.linalg.norm(floor - floors[0], axis=1).max() for floor in floors)


def test_shared_people_join_cameras_and_mend_a_focal_length(three):
    trues, views = three
    cameras = join_by_people(views)
    assert disagreement_m(cameras, trues) < 0.15
    assert area_share(views[1][0], trues[1]) < 0.92
    assert area_share(cameras[1], trues[1]) == pytest.approx(1, abs=0.06)


def test_cameras_that_see_other_moments_are_not_joined(three):
    camera, people = three[1][2]
    with pytest.raises(InputError, match="camera 2 match no one"):
        join_by_people([three[1][0], (camera, replace(people, moment=(people.moment + 7) % 30))])


def test_two_shared_points_join_cameras(three):
    trues, views = three
    first, third = (true.project(1.5 * ZONE_M[::2])[0] for true in trues[::2])
    camera = join_by_points(views[0][0], first, views[2][0], third)
    assert disagreement_m([views[0][0], camera], trues[::2]) < 0.25
    with pytest.raises(InputError, match="same points"):
        join_by_points(views[0][0], first, views[2][0], trues[2].project(0.5 * ZONE_M[::2])[0])
