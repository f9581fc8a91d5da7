"""Zones in a picture's pixels: in `predict`, and in a site."""

import csv
import json
from dataclasses import astuple, replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

from crowdtool import CrowdInferencer
from crowdtool.apis import auto_calibrate
from crowdtool.apis.regions import Regions
from crowdtool.datasets import RenderedImages
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid, OpenCVLens
from crowdtool.geometry.camera_file import described
from crowdtool.geometry.polygons import inside_any, points_px, polygon_px
from crowdtool.monitoring.floor import sight_of
from crowdtool.monitoring.limits import ZoneLimits
from crowdtool.monitoring.site import read_site
from crowdtool.monitoring.zones import Measure
from crowdtool.readout.intervals import Estimate
from crowdtool.readout.zones import read_zones

WHOLE = "0,0 384,0 384,256 0,256"
CAMERA = Camera.looking_at(np.array([0, -8, 5.0]), np.array([0, 2, 0.0]), 70, (360, 640))
SQUARE_M = np.array([[-2, 0, 0], [2, 0, 0], [2, 3, 0], [-2, 3, 0.0]])


def unsure(camera, share):
    """Only of its height, by that share. Areas go with its square."""
    up = np.r_[0, 0, 0, camera.rotation[:, 2], 0, 0] * share * camera.centre_m[2]
    return replace(camera, covariance=np.outer(up, up))


@pytest.fixture(scope="module")
def crowd():
    changes = dict(people=(30, 30), size=(256, 384), distance_m=(12, 12), pitch_deg=(30, 30))
    return RenderedImages("tiny", seed=7, changes=changes, split="test", sizes=True)[0]


@pytest.fixture(scope="module")
def gauge():
    return CrowdInferencer()


@pytest.fixture(scope="module")
def found(gauge, crowd):
    return gauge(crowd.image)[0]


@pytest.fixture
def still(crowd, tmp_path):
    Image.fromarray(crowd.image).save(tmp_path / "still.png")
    return tmp_path / "still.png"


@pytest.mark.parametrize(
    "text",
    [
        "100,400 500,400 450.5,-25",
        " 100, 400  500, 400\n450.5, −25 ",
        "100,400, 500,400, 450.5,-25",
        "100 400; 500 400; 450.5 -25;",
        "(100,400) (500,400) (450.5,-25)",
        "“[[100, 400], [500, 400], [450.5, -25]]”",
    ],
)
def test_a_polygon_is_read_as_people_type_it(text):
    assert polygon_px(text, "here").tolist() == [[100, 400], [500, 400], [450.5, -25]]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("10,5 40,5; 50,5 40,5; 45,5 25,5", "decimal mark"),
        ("10,5,40,5 50,5,40,5 45,5,25,5", "decimal mark"),
        ("", "expected pixels"),
        ("1,2 30,4 nan,5", "expected pixels"),
        ("1,2 30,4", "got 2"),
        ("0,0 9,9 9,0 0,9", "sides cross"),
        ("0,0 1,0 1,1 0,1", "not as shares"),
        ([[0, 0], [9, 0], [9]], r"\[x, y\]"),
        ([[0, 0], [9, 0], [9, np.inf]], "below a million"),
        pytest.param("1,1 " * 10**6, "limit", id="huge"),
    ],
)
def test_a_doubtful_polygon_is_refused(given, cause):
    with pytest.raises(InputError, match=f"^here: .*{cause}"):
        polygon_px(given, "here")


def test_zones_are_named_or_numbered():
    corners = points_px(WHOLE, "")
    assert list(Regions([f"Gate 1: west = {WHOLE}", WHOLE]).zones) == ["Gate 1: west", "zone 2"]
    assert list(Regions({7: corners}).zones) == ["7"]
    for one in WHOLE, corners, corners.tolist(), [corners]:
        regions = Regions(one, one)
        assert [own.tolist() for own in (*regions.zones.values(), *regions.ignore)] == [
            corners.tolist()
        ] * 2
    with pytest.raises(InputError, match="Two zones are called 'a'"):
        Regions([f"a={WHOLE}"] * 2)


@pytest.mark.parametrize("seed", range(4))
def test_zones_that_share_out_the_picture_share_out_its_totals(gauge, found, seed):
    corners = points_px(WHOLE, "")
    middle = np.random.default_rng(seed).uniform(20, 230, 2)
    fan = [np.array([a, b, middle]) for a, b in zip(corners, np.roll(corners, 1, 0))]
    whole, *parts = read_zones(found, (256, 384), [corners, *fan], gauge.margins)
    assert sum(part.count.value for part in parts) == pytest.approx(found.count, rel=2e-3)
    assert sum(part.volume_l.value for part in parts) == pytest.approx(found.volume_l, rel=2e-3)
    assert (whole.count.value, whole.count.low, whole.volume_l.low) == pytest.approx(
        (found.count, found.count_interval[0], found.volume_interval_l[0]), rel=1e-4
    )


def test_people_are_in_the_zone_of_their_feet(gauge, crowd, found):
    people = crowd.people[crowd.people.head_visible]
    y = np.median(people.foot_px[:, 1])
    near = np.array([[0, y], [384, y], [384, 400], [0, 400]])
    [zone] = read_zones(found, crowd.size, [near], gauge.margins)
    by_feet, by_heads = (inside_any([near], at) for at in (people.foot_px, people.head_px))
    assert by_heads.sum() < zone.count.low < by_feet.sum() < zone.count.high
    assert zone.volume_l.low < people.body_volume_l[by_feet].sum() < zone.volume_l.high


def test_a_zone_has_its_true_area_and_the_cameras_doubt(crowd):
    camera = crowd.camera
    ray = camera.rays(np.array([[192.0, 150]]))[0]
    middle_m = camera.centre_m - ray * camera.centre_m[2] / ray[2]
    corners_px = camera.project(middle_m + SQUARE_M - (0, 1.5, 0))[0]
    exact, rough = (
        CrowdInferencer(camera=own, zones={"square": corners_px})(crowd.image)[0].zones[0]
        for own in (camera, unsure(camera, 0.05))
    )
    assert exact["area_m2_low"] == exact["area_m2_high"] == pytest.approx(12, rel=0.02)
    assert exact["people_per_m2"] == pytest.approx(exact["count"] / exact["area_m2"], abs=2e-3)
    assert exact["kg_per_m2"] == pytest.approx(exact["mass_kg"] / exact["area_m2"], rel=1e-3)
    assert rough["area_m2_high"] / rough["area_m2"] == pytest.approx(np.exp(0.1645), rel=2e-3)
    assert rough["count_high"] == exact["count_high"] and exact["count"] > 0.5
    assert rough["people_per_m2_high"] > exact["people_per_m2_high"]
    assert rough["kg_per_m2_low"] < exact["kg_per_m2_low"]
    assert rough["kg_per_m2_high"] > exact["kg_per_m2_high"]


def test_two_errors_of_scale_combine_as_their_draws_do():
    own, more = np.exp(np.random.default_rng(0).normal(0, (0.2, 0.3), (200_000, 2))).T
    widened = Estimate(*np.percentile(5 * own, (50, 5, 95))).widened(0.3)
    assert astuple(widened) == pytest.approx(np.percentile(5 * own * more, (50, 5, 95)), rel=0.01)
    assert Estimate(0, 0, 1).widened(0.3).high > 1


def test_floor_that_is_out_of_sight_has_no_density():
    zones = {"floor": CAMERA.project(SQUARE_M)[0], "sky": "0,0 640,0 640,300"}
    [result] = CrowdInferencer(camera=CAMERA, zones=zones)(np.zeros((360, 640, 3), np.uint8))
    floor, sky = result.zones
    assert (floor["area_m2"], floor["people_per_m2"], floor["seen_share"]) == (12, None, 0)
    assert floor["count_high"] > 1 and "out of sight" in floor["no_density"]
    assert sky["area_m2"] is None and "horizon" in sky["no_density"]


def test_no_one_is_counted_in_an_ignored_region(crowd, found):
    x = np.median(found.points[:, 0]).round() // 4 * 4
    left, right = (f"{a},0 {b},0 {b},256 {a},256" for a, b in ((0, x), (x, 384)))
    one, other, none = (
        CrowdInferencer(zones=WHOLE, ignore=own)(crowd.image)[0]
        for own in (left, right, [left, right])
    )
    assert one.count + other.count == pytest.approx(found.count) and 5 < one.count < found.count - 5
    assert one.mass_kg + other.mass_kg == pytest.approx(found.mass_kg)
    assert one.count_interval[1] < found.count_interval[1]
    assert [p["head_px"] for p in one.people] == [
        p["head_px"] for p in found.people if p["head_px"][0] > x
    ]
    assert one.zones[0]["count"] == pytest.approx(one.count, abs=1e-3)
    assert (none.count, none.mass_kg, none.people, none.zones[0]["seen_share"]) == (0, 0, [], 0)


def test_the_command_prints_and_stores_zones(cli, cli_error, still, tmp_path):
    name, out = '=1+1, "Süd"', tmp_path / "out"
    command = "predict", still, "--zone", f"{name}={WHOLE}", "--zone", "-5,99 99,99 99,200"
    record = json.loads(cli(*command, "--json", "--out", out))
    assert [zone["name"] for zone in record["zones"]] == [name, "zone 2"]
    assert record["zones"][0]["count"] == record["count"] and record["zones"][0]["area_m2"] is None
    table = cli(*command, "--csv", "--out", out, "--resume")
    assert table == (out / "results.zones.csv").read_text("utf-8")
    row, _ = csv.DictReader(table.splitlines())
    assert (row["zone"], float(row["count"]), row["area_m2"]) == (f"'{name}", record["count"], "")
    assert f"\n  {name}: {record['count']:.0f} people (" in cli(*command, "--out", out, "--resume")
    assert "its --zone" in cli_error(*command[:4], "--out", out, "--resume")
    assert "is 384 x 256" in cli_error("predict", still, "--zone", "400,0 900,0 900,500")
    assert "cannot use zones" in cli_error(*command, "--model", "gauge-multiview")


def test_auto_finds_a_camera_for_each_still_and_one_for_a_video(crowd, still, monkeypatch):
    video = cv2.VideoWriter(
        still.with_name("v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (384, 256)
    )
    for _ in range(2):
        video.write(crowd.image[..., ::-1].copy())
    video.release()
    asked = []

    def find_camera(source, **options):
        asked.append(getattr(source, "name", "picture"))
        return SimpleNamespace(camera=crowd.camera)

    monkeypatch.setattr(auto_calibrate, "find_camera", find_camera)
    results = CrowdInferencer(camera="auto", zones="50,150 300,150 300,250")(still.parent)
    assert asked == ["picture", "v.avi"] and len(results) == 3
    assert all(own.zones[0]["people_per_m2"] is not None for own in results)


def test_auto_still_counts_where_it_finds_no_camera(crowd, tmp_path, capsys):
    from crowdtool.cli import main

    x, y = np.median(crowd.people.head_px, 0).astype(int)
    Image.fromarray(crowd.image[y - 24 : y + 24, x - 24 : x + 24]).save(few := tmp_path / "few.png")
    assert main(["predict", str(few), "--camera", "auto", "--zone", WHOLE, "--json"]) == 0
    printed = capsys.readouterr()
    record = json.loads(printed.out)
    assert "Add " in record["no_camera"] and record["no_camera"] in printed.err
    assert record["zones"][0]["count_high"] > 0 and record["zones"][0]["area_m2"] is None


def site_of(folder, calibrated=CAMERA, mounted=(), **zone):
    north = {
        "source": "rtsp://127.0.0.1:1/a",
        "calibration": described(calibrated),
        **dict(mounted),
    }
    zone |= {"use": "queue", "max_people_per_m2": 3}
    site = json.dumps({"cameras": {"north": north}, "zones": {"gate": zone}}, default=list)
    (folder / "site.yaml").write_text(yaml.safe_dump(json.loads(site)))
    return read_site(folder / "site.yaml")


@pytest.mark.parametrize(("level_m", "shrink"), [(0, 1), (1.5, 2)])
def test_a_sites_zone_in_pixels_lies_where_it_was_drawn(tmp_path, level_m, shrink):
    corners_m = np.add(SQUARE_M, (0, 0, level_m))
    drawn = dict(camera="north", corners_px=CAMERA.project(corners_m)[0] / shrink, level_m=level_m)
    site = site_of(tmp_path, mounted={"size_px": [640 // shrink, 360 // shrink]}, **drawn)
    np.testing.assert_allclose(site.zones["gate"].corners_m, corners_m, atol=1e-3)


def test_a_lens_bends_a_zones_sides(tmp_path):
    camera = replace(CAMERA, lens=OpenCVLens(-0.15))
    corners_px = np.array([[60, 170], [580, 170], [580, 340], [60, 340.0]])
    zone = site_of(tmp_path, camera, camera="north", corners_px=corners_px).zones["gate"]
    points_m = Grid((20, 40), 0.05, (-20, -10), "m").world_points_m([0])
    pixels, _, seen = camera.locate(points_m)
    cells = (inside_any([corners_px], pixels) & seen).sum()
    assert zone.outline.area == pytest.approx(cells * 0.05**2, rel=0.005)


@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        (dict(corners_px=WHOLE), "both 'camera' and 'corners_px'"),
        (dict(camera="north", corners_m=SQUARE_M), "does not go with"),
        (dict(camera="nort", corners_px=WHOLE), "Did you mean 'north'"),
        (dict(camera="north", corners_px=WHOLE), "corners_px: it reaches above the horizon"),
        (dict(camera="north", corners_px="0,200 1280,200 0,720"), "picture of 640 x 360"),
        (dict(camera="north", corners_px="9,300 19,300 19,309"), "smaller than 1 m²"),
        (dict(camera="north", corners_px="rtsp://user:secret@host/a"), "an address"),
    ],
)
def test_a_sites_bad_zone_in_pixels_is_refused(tmp_path, zone, cause):
    with pytest.raises(InputError, match=f"zones.gate.*{cause}"):
        site_of(tmp_path, **zone)


def test_pixels_of_an_unknown_size_are_refused(tmp_path):
    drawn = dict(camera="north", corners_px=CAMERA.project(SQUARE_M)[0])
    half = np.zeros((180, 320, 3), np.uint8)
    with pytest.raises(InputError, match=r"size_px: \[320, 180\].*size_px: \[640, 360\]"):
        site_of(tmp_path, **drawn).cameras["north"].for_image(half, "north")
    for site in (
        site_of(tmp_path, mounted={"size_px": [640, 360]}, **drawn),
        site_of(tmp_path, corners_m=SQUARE_M),
    ):
        assert site.cameras["north"].for_image(half, "north").size == (180, 320)


def test_a_blind_region_hides_the_floor_under_the_heads_in_it(tmp_path):
    head_px = CAMERA.project(np.array([[1, 2, 1.65]]))[0]
    screen = shapely.get_coordinates(shapely.Point(head_px[0]).buffer(6, 1))
    site = site_of(tmp_path, mounted={"blind_px": [screen]}, corners_m=SQUARE_M)
    ground = site.ground()
    seen = sight_of(site.cameras["north"], ground, (720, 1280))[0] > 0
    cols, rows = ground.to_cells(np.array([[1, 2], [-1, 2], [1, 0.5]])).astype(int).T
    assert seen[rows, cols].tolist() == [False, True, True]


@pytest.mark.parametrize("in_pixels", [False, True])
def test_the_monitors_intervals_include_the_cameras_doubt(tmp_path, in_pixels):
    drawn = dict(camera="north", corners_px=CAMERA.project(SQUARE_M)[0])
    two = Estimate(2.6, 2.6, 2.6)
    measure = Measure(1, 0, two, two.times(75), 4.5, 4.5, 300, (0, 0))
    exact, rough = (
        ZoneLimits(
            site_of(tmp_path, own, **drawn if in_pixels else {"corners_m": SQUARE_M}).zones["gate"]
        ).update(measure, 0)
        for own in (CAMERA, unsure(CAMERA, 0.05))
    )
    for column in "people_per_m2_high", "kn_per_m2_high":
        assert rough[column] / exact[column] == pytest.approx(np.exp(0.1645), rel=3e-3)
    assert rough["people_per_m2"] == exact["people_per_m2"]
    assert (rough["people_high"] > exact["people_high"] + 1) != in_pixels
    assert exact["state"] == "ok"
    assert [own["state"] for own in rough["limits"].values()] == ["warning"] * 2
