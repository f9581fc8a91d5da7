"""Cameras from calibration files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import OpenCVLens, TsaiLens
from crowdtool.io.files import read_text, reading

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001}
# OpenCV and Tsai files put pixel centres at whole numbers; ours lie at +0.5.
_HALF_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])


def _numbers(values: Any, counts: Sequence[int], name: str) -> np.ndarray:
    array = np.asarray(values, np.float64).ravel()
    if len(array) not in counts or not np.isfinite(array).all():
        raise ValueError(f"'{name}' should be {' or '.join(map(str, counts))} finite numbers")
    return array


def opencv_camera(
    size: tuple[int, int], matrix: Any, distortion: Any, rvec: Any, tvec: Any, unit: str = "m"
) -> Camera:
    """From the values that `cv2.calibrateCamera` and `cv2.solvePnP` return."""
    coefficients = _numbers(distortion, (0, 4, 5, 8, 12, 14), "distortion")
    if coefficients[8:].any():
        raise ValueError("thin-prism and tilt distortion are not supported")
    return Camera(
        size,
        _numbers(matrix, [9], "camera matrix").reshape(3, 3) + _HALF_PIXEL,
        Rotation.from_rotvec(_numbers(rvec, [3], "rvec")).as_matrix(),
        _numbers(tvec, [3], "tvec") * METRES_PER[unit],
        OpenCVLens(*coefficients[:8].tolist()) if coefficients.any() else None,
    )


def read_storage(path: Path) -> dict[str, Any]:
    """The matrices and lists of numbers in an OpenCV XML or YAML file, by lower-case name."""
    text = read_text(path, "OpenCV calibration").lstrip()
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {key.lower(): storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118
        matrices = {key: n.mat() for key, n in nodes.items() if n.isMap() and "dt" in n.keys()}  # noqa: SIM118
        lists = {key: [n.at(i) for i in range(n.size())] for key, n in nodes.items() if n.isSeq()}
        return matrices | {
            key: [item.real() if item.isReal() or item.isInt() else np.nan for item in items]
            for key, items in lists.items()
        }
    except (cv2.error, SystemError) as error:
        raise InputError(
            f"{path}: OpenCV cannot parse this file. Write it with cv2.FileStorage."
        ) from error


def read_opencv(paths: Sequence[Path], size: tuple[int, int], unit: str = "m") -> Camera:
    """Between them the files hold `camera_matrix`, `distortion_coefficients`, `rvec` and `tvec`."""
    values = {key: value for path in paths for key, value in read_storage(path).items()}
    with reading(" + ".join(map(str, paths)), "OpenCV calibration"):
        keys = "camera_matrix", "distortion_coefficients", "rvec", "tvec"
        matrix, distortion, rvec, tvec = (values[key] for key in keys)
        return opencv_camera(size, matrix, distortion, rvec, tvec, unit)


def read_tsai(path: Path, unit: str = "mm") -> Camera:
    """The XML of PETS2009 and EPFL."""
    with reading(path, "Tsai calibration"):
        root = ElementTree.fromstring(read_text(path, "Tsai calibration").lstrip())
        p = {key: float(value) for child in root for key, value in child.attrib.items()}
        fx, fy = p["sx"] * p["focal"] / p["dpx"], p["focal"] / p["dpy"]
        return Camera(
            (int(p["height"]), int(p["width"])),
            np.array([[fx, 0, p["cx"]], [0, fy, p["cy"]], [0, 0, 1]]) + _HALF_PIXEL,
            Rotation.from_euler("xyz", [p["rx"], p["ry"], p["rz"]]).as_matrix(),
            np.array([p["tx"], p["ty"], p["tz"]]) * METRES_PER[unit],
            TsaiLens(p["kappa1"] * p["focal"] ** 2),
        )


def synmvcrowd_camera(view: dict[str, Any], size: tuple[int, int]) -> Camera:
    """From one view's JSON. Its matrix is in fractions of the image, from the image's corner."""
    matrix = _numbers(view["cameraMatrix"], [9], "cameraMatrix").reshape(3, 3)
    matrix = matrix * [[size[1]], [size[0]], [1]] - _HALF_PIXEL
    return opencv_camera(size, matrix, view["distCoeffs"], view["rvec"], view["tvec"])
