"""Camera files in rigs and sites, and the files of OpenCV, ROS and Kalibr that they name."""

import json

import cv2
import numpy as np
import pytest
import yaml

from crowdtool.errors import InputError
from crowdtool.geometry.camera_file import camera_from
from crowdtool.geometry.rig import read_rig
from crowdtool.monitoring.site import read_site

K = np.array([[900.0, 0, 950], [0, 880, 530], [0, 0, 1]])
D5, D4 = np.array([-0.2, 0.05, 0.002, -0.003, 0.01]), np.array([-0.02, 0.05, -0.03, 0.004])
D8 = np.r_[D5, 0.1, -0.02, 0.003]
RVEC, TVEC = np.array([2.0, 0.1, -0.1]), np.array([-3, 1, 9.0])
POINTS = np.random.default_rng(0).uniform((0, 0, 0), (6, 5, 2), (50, 3))
POSE = {"rvec": RVEC, "tvec": TVEC}


def by_opencv(terms, fisheye=False):
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    return project(POINTS[None], RVEC, TVEC, K, terms)[0].reshape(-1, 2) + 0.5


def camera_of(folder, entries, suffix="yaml", **fields):
    """`yaml` and `json` are written by those libraries, `xml` and `yml` by OpenCV."""
    path = folder / f"k.{suffix}"
    if suffix in ("xml", "yml"):
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        for key, value in entries.items():
            storage.write(key, value)
        storage.release()
    else:
        text = json.dumps(entries, default=np.ndarray.tolist)
        path.write_text(text if suffix == "json" else yaml.safe_dump(json.loads(text)) + "---\n")
    (folder / "pose.json").write_text(json.dumps(POSE, default=np.ndarray.tolist))
    sized = {"opencv": ["pose.json", path.name], "width": 1920, "height": 1080}
    return camera_from(sized | fields, "camera", folder)


@pytest.mark.parametrize("suffix", ["xml", "yml", "yaml", "json"])
@pytest.mark.parametrize(
    ("entries", "terms", "fisheye"),
    [
        ({"cameraMatrix": K, "distCoeffs": D5, "dist_coeffs_std_dev": D5 / 9}, D5, False),
        ({"MTX": K, "Dist": D8, "width": 9, "height": 6, "model": "C920"}, D8, False),
        ({"K": K, "D": D4, "fisheye_model": 1}, D4, True),
        ({"K": K, "D": D4, "fisheye_model": 0}, D4, False),
        ({"K": K, "D": D4 / 10}, D4 / 10, False),
        ({"fx": 900, "fy": 880, "cx": 950, "cy": 530, "k1": 0.1}, np.eye(5)[0] / 10, False),
    ],
)
def test_usual_key_names(tmp_path, suffix, entries, terms, fisheye):
    found = camera_of(tmp_path, entries, suffix).project(POINTS)[0]
    np.testing.assert_allclose(found, by_opencv(terms, fisheye))


@pytest.mark.parametrize(
    ("model", "terms"), [("plumb_bob", D5), ("rational_polynomial", D8), ("equidistant", D4)]
)
def test_ros_and_kalibr_files_are_scaled_to_the_picture(tmp_path, model, terms):
    saved = {
        "image_width": 1920,
        "image_height": 1080,
        "camera_matrix": {"rows": 3, "cols": 3, "data": K.ravel()},
        "distortion_coefficients": {"rows": 1, "cols": len(terms), "data": terms},
        "rectification_matrix": {"rows": 3, "cols": 3, "data": np.eye(3).ravel()},
    }
    message = {"width": 1920, "height": 1080, "k": K.ravel(), "d": terms, "r": np.eye(3).ravel()}
    message |= {"binning_x": 0, "roi": {"x_offset": 0, "width": 1920, "do_rectify": False}}
    kalibr = {"camera_model": "pinhole", "intrinsics": [900, 880, 950, 530]}
    kalibr |= {"distortion_coeffs": terms, "resolution": [1920, 1080]}
    stated = {"distortion_model": model}
    for entries in saved | stated, message | stated, {"cam0": kalibr | stated}:
        found = camera_of(tmp_path, entries, width=960, height=540).project(POINTS)[0]
        np.testing.assert_allclose(found, by_opencv(terms, model == "equidistant") / 2)


def test_a_pose_as_a_matrix_in_the_files_own_unit(tmp_path):
    entries = {"K": K, "R": cv2.Rodrigues(RVEC)[0], "T": 100 * TVEC, "units": "cm"}
    found = camera_of(tmp_path, entries, opencv="k.yaml").project(POINTS)[0]
    np.testing.assert_allclose(found, by_opencv(np.zeros(5)))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"D": D4}, "lens: fisheye"),
        ({"D": D5, "distortion_model": "fov"}, "distortion_model 'fov'"),
        ({"D": D5, "camera_model": "omni"}, "camera_model 'omni'"),
        ({"D": D5, "xi": 0.9}, "'xi'"),
        ({"D": D5, "dist_coeffs": -D5}, "'dist_coeffs' gives a second"),
        ({"D": D5, "k1": 0.4}, "'k1'"),
        ({"fx": 700}, "'fx'"),
        ({"radial_distortion": [-0.2, 0.05]}, "'radial_distortion'"),
        ({"kc": D5}, "'kc'"),
        ({"roi": {"x_offset": 200}}, "'roi'"),
        ({"K": K.T}, "camera_matrix"),
        ({"image_width": 1920, "image_height": 1440}, "another shape"),
    ],
)
def test_a_key_that_could_matter_is_refused_by_name(tmp_path, entries, cause):
    with pytest.raises(InputError, match=f"k.yaml.*{cause}"):
        camera_of(tmp_path, {"K": K} | entries)


def test_a_camera_file_works_by_path_or_pasted_in(tmp_path):
    (folder := tmp_path / "é 1").mkdir()
    camera_of(folder, {"K": K, "D": D4, "image_size": [1920, 1080]} | POSE, lens="fisheye")
    (folder / "a.jpg").touch()
    (folder / "a.yaml").write_text(fields := "{opencv: k.yaml, Lens: Fisheye, Reference: a.jpg}")
    zone = "{corners_m: [[0, 0], [6, 0], [6, 5]], use: queue, max_people_per_m2: 2}"
    for beside, entry in (tmp_path, "é 1/a.yaml"), (folder, fields):
        (rig := beside / "rig.yaml").write_text(
            "ground: {x_m: [0, 6], y_m: [0, 5]}\n"
            f"cameras: {{a: {entry}, b: {{calibration: {entry}}}}}",
            "utf-8",
        )
        (site := beside / "site.yaml").write_text(
            f"cameras: {{a: {{source: 0, calibration: {entry}}}}}\nzones: {{z: {zone}}}", "utf-8"
        )
        mounted = read_site(site).cameras["a"]
        assert mounted.reference == folder / "a.jpg"
        for camera in mounted.camera, *read_rig(rig).cameras.values():
            np.testing.assert_allclose(camera.project(POINTS)[0], by_opencv(D4, fisheye=True))
            assert not camera.upright  # as files without that field have always been read
