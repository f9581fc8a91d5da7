"""`calibrate --auto` and `join` as users run them, and the pictures that they choose."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import panning, write_video
from PIL import Image
from test_from_people import SIZE, ZONE_M, camera_at, crowd, seen
from test_live import QUOTED, serving

from crowdtool.apis import auto_calibrate
from crowdtool.cli import main
from crowdtool.errors import InputError
from crowdtool.geometry.calibration import read_tsai
from crowdtool.geometry.camera_file import camera_from
from crowdtool.geometry.from_people import camera_from_people
from crowdtool.geometry.rig import read_rig
from crowdtool.geometry.uncertainty import on_level
from crowdtool.geometry.uprights import straight_edges
from crowdtool.io import footage
from crowdtool.io.footage import spread_pictures


def moments(source):
    return [moment for moment, _ in spread_pictures(source)]


def test_a_video_gives_a_picture_each_second_and_later_fewer(tmp_path):
    write_video(path := tmp_path / "long.mp4", panning(290), rate=2)
    assert moments(path) == [*range(121), 130, 140]


def test_a_folders_numbers_are_its_moments_and_a_large_one_is_thinned(tmp_path, monkeypatch):
    for number in (100, 5, 20, 35):
        Image.new("RGB", (8, 8)).save(tmp_path / f"cam2 {number}.png")
    assert moments(tmp_path) == [5, 20, 35, 100]
    monkeypatch.setattr(footage, "MOST_PICTURES", 2)
    assert moments(tmp_path) == [5, 35]


def test_posts_in_the_picture_mend_a_misread_angle():
    true = camera_at(0, -12, 6)
    image = np.full((*SIZE, 3), 200, np.uint8)
    for foot_m in crowd(40, reach_m=(9, 6)):
        ends_px = true.project(foot_m + np.array([(0, 0, 0), (0, 0, 3)]))[0] - 0.5
        cv2.line(image, *(16 * ends_px).round().astype(int), (0, 0, 0), 5, cv2.LINE_AA, 4)
    people = seen(true, crowd(100)).as_ruler()
    people = replace(people, above_rad=1.2 * people.above_rad, foot_sd_px=9 * people.foot_sd_px)
    alone, helped = (camera_from_people(people, edges_px=x) for x in (None, straight_edges(image)))
    assert abs(alone.pitch_deg - true.pitch_deg) > 3
    assert helped.pitch_deg == pytest.approx(true.pitch_deg, abs=1.5)


@pytest.fixture
def hall(tmp_path, monkeypatch):
    """Two folders, in which an image's first pixel says to a stand-in for Gauge whose it is."""
    trues = camera_at(0, -12, 5), camera_at(11, 4, 4)
    peoples = [seen(true, crowd(120), seed, moments=6) for seed, true in enumerate(trues)]
    for number, name in enumerate(("nörth", "gate")):
        (tmp_path / name).mkdir()
        for moment in range(6):
            Image.new("RGB", SIZE[::-1], (number, 0, 0)).save(tmp_path / name / f"{moment}.png")

    def sightings(image, moment, _):
        return (people := peoples[image[0, 0, 0]])[people.moment == moment]

    monkeypatch.setattr(auto_calibrate, "_sightings_in", sightings)
    monkeypatch.chdir(tmp_path)
    return trues


def test_join_writes_a_rig_whose_cameras_agree_and_replaces_nothing(hall, tmp_path, capsys):
    assert main(command := ["join", "nörth", "gate", "--out", "."]) == 0
    rig = read_rig(tmp_path / "rig.yaml")
    floors = [on_level(c, true.project(ZONE_M)[0]) for c, true in zip(rig.cameras.values(), hall)]
    np.testing.assert_allclose(*floors, atol=0.25)
    assert rig.ground.contains(floors[0][:, :2]).all()
    assert main(command) == 1
    assert "rig.yaml exists already" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ignore", "0,0 1280,0 1280,720 0,720"], "nörth: The pictures show about 0"),
        (["--adult-m", "175"], "--adult-m"),
        (["--length", "10,10 5000,10", "4"], "inside the picture"),
        (["--length", "300,600 900,600", "400"], "does not agree"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(hall, tmp_path, capsys, options, message):
    assert main(["calibrate", "nörth", "--auto", "--out", "north.yaml", *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("north.*"))


def test_a_stream_gives_pictures_and_a_wrong_password_stays_secret(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(footage, "MOST_PICTURES", 1)
    with serving() as server:
        assert moments(f"{server.url}/video")
        address = f"{server.url.replace(QUOTED, 'sesame')}/still"
        assert main(["calibrate", address, "--auto", "--out", str(tmp_path / "a.yaml")]) == 1
    assert "password" in (said := capsys.readouterr().err) and "sesame" not in said


def test_pictures_of_several_cameras_are_refused():
    with pytest.raises(InputError, match="differ in size"):
        auto_calibrate.find_camera([np.zeros((32, side, 3), np.uint8) for side in (32, 64)])


def test_a_real_video_gives_its_camera(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(auto_calibrate, "ENOUGH", 120)
    pets, out = real_data("PETS2009"), tmp_path / "pets.yaml"
    video = pets / "video_S2L1_View_001/vtest.mp4"
    assert main(["calibrate", str(video), "--auto", "--out", str(out)]) == 0
    camera, true = camera_from(str(out), "", tmp_path), read_tsai(pets / "calibration/View_001.xml")
    assert camera.centre_m[2] == pytest.approx(true.centre_m[2], rel=0.25)
    assert camera.pitch_deg == pytest.approx(true.pitch_deg, abs=5)
    assert camera.covariance is not None
