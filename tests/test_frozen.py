"""Telling a stuck picture from an empty scene."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import mounted, noisy, scene, site_of, states, write_video
from PIL import Image

from crowdtool.monitoring.feeds import recorded_moments
from crowdtool.monitoring.site import read_site

SIZE, RATE = (240, 320), 5


def frozen_s(source, **more):
    """The whole seconds at which the camera is frozen."""
    moments = recorded_moments(site_of(1, a=mounted(source, SIZE, **more)), print)
    return [round(moment.time_s) for moment in moments if states(moment)["a"] == "frozen"]


def sound(seconds, sigma=2.0):
    rng, picture = np.random.default_rng(0), scene(SIZE)
    return [noisy(picture, rng, sigma) for _ in range(seconds * RATE)]


def stuck(seconds, clock=False):
    pictures = [noisy(scene(SIZE), np.random.default_rng(1))] * (seconds * RATE)
    if clock:
        return [
            cv2.putText(picture.copy(), f"12:00:{n // RATE:02}", (200, 225), 0, 0.5, (255,) * 3)
            for n, picture in enumerate(pictures)
        ]
    return pictures


def encoded(folder, pictures, **options):
    return write_video(folder / "a.mkv", pictures, rate=RATE, preset="veryfast", **options)


@pytest.mark.parametrize("clock", [False, True])
@pytest.mark.parametrize("quality", [{"qp": "28"}, {"crf": "23"}, {"b": "200000"}])
def test_one_picture_encoded_as_h264_is_frozen(quality, clock, tmp_path):
    found = frozen_s(encoded(tmp_path, stuck(18, clock), g="10", **quality))
    assert found == list(range(found[0], 18)) and 5 <= found[0] <= 12


@pytest.mark.parametrize("sigma", [0.7, 2])
@pytest.mark.parametrize("keyframe_s", [10, 30])
def test_a_sound_camera_on_an_empty_scene_is_not(keyframe_s, sigma, tmp_path):
    assert frozen_s(encoded(tmp_path, sound(65, sigma), g=str(keyframe_s * RATE), qp="28")) == []


def test_a_camera_that_sticks_is_frozen_at_its_second_keyframe_and_until_it_moves(tmp_path):
    moving = [np.roll(picture, 9 * n + 9, 1) for n, picture in enumerate(sound(4))]
    path = encoded(tmp_path, sound(5) + stuck(21) + moving, g=str(10 * RATE), qp="28")
    assert frozen_s(path) == list(range(20, 26))


def test_one_picture_with_no_further_keyframe_is_frozen_in_the_end(tmp_path):
    path = encoded(tmp_path, stuck(1)[:1] * 13, stamps=range(0, 650, 50), g="9999")
    assert frozen_s(path) == [120]


@pytest.mark.parametrize("clock", [False, True])
def test_jpegs_are_frozen_after_five_seconds(clock, tmp_path):
    pictures = sound(7)[RATE:] + stuck(8, clock) + sound(2)[RATE:]
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / f"{number}.jpg")
    video = write_video(tmp_path / "a.avi", pictures, "mjpeg", RATE, qmin="3", qmax="3")
    assert frozen_s(tmp_path, fps=RATE) == frozen_s(video) == [11, 12, 13]


@pytest.mark.parametrize("name, data", [("pets2009", "PETS2009"), ("terrace", "EPFL_Terrace")])
def test_real_cameras_are_never_frozen(name, data, real_data):
    site = read_site(Path(__file__).parents[1] / f"examples/{name}.yaml", real_data(data))
    found = [state for moment in recorded_moments(site, print) for state in states(moment).values()]
    assert len(found) > 100 and set(found) == {"ok"}
