"""No face in a picture that the monitor serves or stores, and the limits on stored ones."""

import json
import os
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from control_room import Room, zones_of
from footage import noisy, scene
from PIL import Image

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.monitoring.frames import Frames, when_kept
from crowdtool.monitoring.picture_settings import PictureSettings
from crowdtool.monitoring.privacy import Veil
from crowdtool.monitoring.site import SiteCamera, read_site_file

SIZE, NO_HEADS = (360, 640), np.zeros((0, 2))
CAMERA = Camera.looking_at(np.array([2, -4, 3.5]), np.array([2, 2, 1.0]), 40, SIZE)
EMPTY = noisy(scene(SIZE), np.random.default_rng(1), 12)
HEADS_M = np.array([(2, 2, 1.6), (-0.6, 1, 1.6), (2.4, -0.5, 1.8)])  # the last two are in no zone


def with_faces(picture, heads_m=HEADS_M):
    """Faces of 16 cm, whose 4 x 4 features are all that tells them apart."""
    picture, faces, rng = picture.copy(), [], np.random.default_rng(0)
    for (x, y), depth_m in zip(*CAMERA.project(heads_m)):
        half = round(0.08 * CAMERA.intrinsics[0, 0] / depth_m)
        faces.append(np.s_[int(y) - half : int(y) + half, int(x) - half : int(x) + half])
        features = rng.permutation(np.arange(16) % 2).reshape(4, 4).astype(np.uint8) * 120 + 70
        picture[faces[-1]] = cv2.resize(features, (2 * half,) * 2, interpolation=0)[..., None]
    return picture, faces


def detail_left(shown, picture, window):
    """The share of the picture's edges there that it still has."""
    edges = (cv2.Laplacian(cv2.blur(p[..., 1].astype("f4"), (2, 2)), -1) for p in (shown, picture))
    now, was = (own[window] for own in edges)
    return (now * was).sum() / (was * was).sum()


@pytest.mark.parametrize("light", [1.0, 0.6])
def test_heads_that_the_model_misses_are_blurred_and_the_scene_is_not(light):
    picture, faces = with_faces(EMPTY)
    picture = noisy(picture * light, np.random.default_rng(2))
    shown = Veil(CAMERA, 0, EMPTY)(picture, NO_HEADS)
    assert max(detail_left(shown, picture, face) for face in faces) < 0.02
    assert detail_left(shown, picture, np.s_[:40, 400:]) > 0.2


def test_someone_who_is_in_the_still_too():
    picture, faces = with_faces(EMPTY)
    veil, heads = Veil(CAMERA, 0, picture), CAMERA.project(HEADS_M)[0] / SIZE[::-1]
    for found, most in ((heads, 0.02), (None, 0.02), (NO_HEADS, 0.4)):
        assert max(detail_left(veil(picture, found), picture, face) for face in faces) < most


def test_a_picture_without_a_still_or_that_was_not_read_is_blurred_all_over():
    for still, heads in ((None, NO_HEADS), (EMPTY, None)):
        assert detail_left(Veil(CAMERA, 0, still)(EMPTY, heads), EMPTY, np.s_[:40, 400:]) < 0.05


@pytest.mark.parametrize("heads", ["blurred", "clear"])
def test_what_is_served_and_stored_is_blurred_unless_the_site_says_otherwise(tmp_path, heads):
    picture, faces = with_faces(EMPTY, HEADS_M[1:])
    Image.fromarray(EMPTY).save(still := tmp_path / "still.png")
    changes = {"pictures": PictureSettings(heads="clear")} if heads == "clear" else {}
    with Room(
        tmp_path, cameras={"east": SiteCamera(CAMERA, 0, reference=still)}, **changes
    ) as room:
        reading = replace(room.hold(1), pictures={"east": picture}, heads={"east": NO_HEADS})
        room.board.add(reading, time.monotonic())
        (tmp_path / "served.jpg").write_bytes(room.ask("/cameras/0.jpg")[1])
        Frames(tmp_path, room.site, "always").add(reading)
    files = list(tmp_path.glob("*.jpg"))
    assert len(files) == 2
    for file in files:
        left = [detail_left(np.array(Image.open(file)), picture, face) for face in faces]
        assert max(left) < 0.03 if heads == "blurred" else min(left) > 0.7


def seconds_kept(folder):
    return sorted(
        int(path.name[14:16]) * 60 + int(path.name[17:19]) for path in folder.glob("*0.jpg")
    )


def test_pictures_are_kept_only_around_alarms(tmp_path):
    zones = {"gate": replace(zones_of(["gate"])["gate"], hold_s=0)}
    settings = PictureSettings(keep="alarms", around_s=3)
    with Room(tmp_path, port=None, start_s=3600e5, zones=zones, pictures=settings) as room:
        frames = Frames(tmp_path / "frames", room.site, when_kept(room.site, save_frames=True))
        readings = [room.hold(1, 6 if 10 <= second < 12 else 1) for second in range(30)]
        for reading in readings:
            frames.add(reading)
    alarms_s = [round(r.time_s) for r in readings if r.zones["gate"]["state"] == "alarm"]
    assert alarms_s[0] == 10 and alarms_s[-1] < 25
    assert seconds_kept(tmp_path / "frames") == list(range(7, alarms_s[-1] + 4))


def test_the_limits_of_size_and_age_hold_over_a_restart_and_spare_other_files(tmp_path):
    folder, settings = tmp_path / "frames", PictureSettings(max_gb=1e-4, max_days=1)
    folder.mkdir()
    others = [folder / "mine.jpg", folder / "2026-01-01T10-00-00.000_camera1.jpg"]
    for path in others:
        path.write_bytes(bytes(200_000))
        os.utime(path, (0, 0))
    with Room(tmp_path, port=None, start_s=3600e5, pictures=settings) as room:
        for _ in range(2):
            frames = Frames(folder, room.site, "always")
            for _ in range(25):
                frames.add(room.hold(1))
            ours = sorted(folder.glob("*Z_*"))
            assert 80_000 < sum(path.stat().st_size for path in ours) <= 100_000
        assert seconds_kept(folder)[-1] == 49
        for path in ours[:-2]:
            os.utime(path, (0, time.time() - 86_500))
        Frames(folder, room.site, "never").add(room.hold(1))
    assert sorted(folder.iterdir()) == sorted(others + ours[-2:])


def test_the_site_file_turns_pictures_off(tmp_path):
    def settings(pictures):
        zone = {"corners_m": [[0, 0], [2, 0], [2, 2]], "use": "queue", "max_people_per_m2": 2}
        site = {"cameras": {"a": {"source": "0", "calibration": "a.yaml"}}, "zones": {"z": zone}}
        (tmp_path / "site.yaml").write_text(json.dumps(site | pictures))
        return read_site_file(tmp_path / "site.yaml")

    assert [when_kept(settings({}), flag) for flag in (False, True)] == ["never", "always"]
    for off in ("Off", False, {"Show": "Never", "keep": "never"}):
        site = settings({"pictures": off})
        assert site.pictures.show == "never"
        with pytest.raises(InputError, match="forbids"):
            when_kept(site, save_frames=True)
    with pytest.raises(InputError, match=r"pictures\.heads.*blurred"):
        settings({"pictures": {"heads": "blured"}})
