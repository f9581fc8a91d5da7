"""Cameras from other programs' calibrations."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.foreign import SINGLE_TERMS, read_entries
from crowdtool.geometry.lenses import FisheyeLens, Lens, OpenCVLens, TsaiLens
from crowdtool.io.files import read_text, reading

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001}
# OpenCV and Tsai files put pixel centres at whole numbers; ours lie at +0.5.
HALF_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
_MODELS = {
    "plain": r"plain|plumb.?bob|rational.*|rad.?tan|radial.tangential|brown(.conrady)?|opencv|none",
    "fisheye": r".*fish.?eye.*|equi(distant)?|kannala.?brandt8?|kb4",
}
_OTHER_MODELS = r"omni|\bmei\b|ucm|^ds$|spher|^fov$|scaramuzza|ocam|division|equirect|inverse|prism"


def _numbers(values: Any, counts: Sequence[int], name: str) -> np.ndarray:
    array = np.full(1, np.nan) if isinstance(values, str) else np.asarray(values, float).ravel()
    if len(array) not in counts or not np.isfinite(array).all():
        raise ValueError(f"'{name}' should be {' or '.join(map(str, counts))} finite numbers")
    return array


def lens_from(model: str, distortion: Any) -> Lens | None:
    """`model` is "plain", "fisheye" or "tsai"."""
    if model == "fisheye":
        terms = _numbers(distortion, (0, 4, 5), "a fisheye's distortion")
        if terms[4:].any():  # ROS drivers may pad it with a zero
            raise ValueError("a fisheye's distortion has four terms, not five")
        return FisheyeLens(*terms[:4].tolist())
    if model == "tsai":
        return TsaiLens(*_numbers(distortion, [1], "Tsai's distortion").tolist())
    terms = _numbers(distortion, (0, 4, 5, 8, 12, 14), "distortion")
    if terms[8:].any():
        raise ValueError("thin-prism and tilt distortion are not supported")
    return OpenCVLens(*terms[:8].tolist()) if terms.any() else None


def opencv_camera(
    size: tuple[int, int],
    matrix: Any,
    distortion: Any = (),
    rvec: Any = (0, 0, 0),
    tvec: Any = (0, 0, 0),
    unit: str = "m",
    model: str = "plain",
) -> Camera:
    """From the values that `cv2.calibrateCamera` and `cv2.solvePnP` return."""
    return Camera(
        size,
        _numbers(matrix, [9], "camera matrix").reshape(3, 3) + HALF_PIXEL,
        Rotation.from_rotvec(_numbers(rvec, [3], "rvec")).as_matrix(),
        _numbers(tvec, [3], "tvec") * METRES_PER[unit],
        lens_from(model, distortion),
    )


class Foreign(NamedTuple):
    """A camera as OpenCV or ROS files give it, and what they leave open."""

    camera: Camera
    sized: bool  # they say at what image size
    as_fisheye: Camera | None  # four coefficients without a model can also mean this

    def looks_plain(self, tangential: float) -> bool:
        """Whether four coefficients suit the plain model: p1 and p2 small, the view not wide."""
        lens, matrix = self.camera.lens, self.camera.intrinsics
        wide = np.hypot(*(matrix[:2, 2] / matrix.diagonal()[:2])) > 1.4  # 109 degrees across
        return not wide and all(abs(getattr(lens, p, 0)) <= tangential for p in ("p1", "p2"))


def _matrix(entries: dict[str, Any]) -> np.ndarray:
    if "camera_matrix" not in entries and "fx" in entries:
        four = np.hstack([_numbers(entries[key], [1], key) for key in ("fx", "fy", "cx", "cy")])
        entries = entries | {"camera_matrix": four}
    if len(values := _numbers(entries["camera_matrix"], [9, 4], "camera_matrix")) == 4:
        (fx, fy, cx, cy), [skew] = values, _numbers(entries.get("skew", 0), [1], "skew")
        return np.array([fx, skew, cx, 0, fy, cy, 0, 0, 1])
    if not np.allclose(values[[3, 6, 7, 8]], (0, 0, 0, 1)):
        raise ValueError("'camera_matrix' should have the rows fx 0 cx, 0 fy cy and 0 0 1")
    for key, value in zip(("fx", "skew", "cx", "fy", "cy"), values[[0, 1, 2, 4, 5]]):
        if abs(_numbers(entries.get(key, value), [1], key)[0] - value) > 1:
            raise ValueError(f"'{key}' and 'camera_matrix' disagree")
    return values


def _size(entries: dict[str, Any]) -> tuple[int, int] | None:
    if entries.keys() & {"image_width", "image_height"}:
        height, width = (_numbers(entries[k], [1], k)[0] for k in ("image_height", "image_width"))
    elif "image_size" in entries:
        width, height = _numbers(entries["image_size"], [2], "image_size")
    elif "image_shape" in entries:
        height, width = _numbers(entries["image_shape"], [2, 3], "image_shape")[:2]
    else:
        return None
    return round(height), round(width)


def _model(entries: dict[str, Any], given: str | None) -> str | None:
    stated = {given} if given else set()
    for key, text in entries.get("models", []):
        known = {model for model, names in _MODELS.items() if re.fullmatch(names, text)}
        # camera_model may also be "pinhole", whatever the distortion, or a product's name.
        if text and not known and (key == "distortion_model" or re.search(_OTHER_MODELS, text)):
            raise ValueError(f"{key} '{text}' is not plumb_bob, rational_polynomial or equidistant")
        stated |= known
    if (flag := entries.get("fisheye_model")) is not None:
        on = flag in ("true", "yes", "on") if isinstance(flag, str) else flag.any()
        stated.add("fisheye" if on else "plain")
    if len(stated) > 1:
        raise ValueError("the lens is said to be both plain and a fisheye")
    return next(iter(stated), None)


def _distortion(entries: dict[str, Any], model: str | None) -> Any:
    given = [key for key in SINGLE_TERMS if key in entries]
    if (listed := entries.get("distortion_coefficients")) is not None:
        listed = _numbers(listed, (0, 4, 5, 8, 12, 14), "distortion_coefficients")
        for key in given:
            if not (abs(np.append(listed, 0) - _numbers(entries[key], [1], key)) < 1e-3).any():
                raise ValueError(f"'{key}' and 'distortion_coefficients' disagree")
        return listed
    as_fisheye = ["k1", "k2", "k3", "k4"]
    if model is None and given == as_fisheye:
        raise ValueError("k1 to k4 without p1 and p2 need 'distortion_model: equidistant'")
    keys = as_fisheye if model == "fisheye" else SINGLE_TERMS
    if any(np.any(entries[key]) for key in given if key not in keys):
        raise ValueError("a fisheye's distortion is k1 to k4 alone")
    return [_numbers(entries.get(key, 0), [1], key) for key in keys]


def _pose(entries: dict[str, Any], unit: str | None) -> tuple[Any, Any, str]:
    tvec = entries["t"] if "t" in entries and "tvec" not in entries else entries["tvec"]
    if "rvec" not in entries and "rotation_matrix" in entries:
        matrix = _numbers(entries["rotation_matrix"], [9], "R").reshape(3, 3)
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) or np.linalg.det(matrix) < 0:
            raise ValueError("'R' is not a rotation")
        entries = entries | {"rvec": Rotation.from_matrix(matrix).as_rotvec()}
    if (unit := unit or str(entries.get("unit", "m"))) not in METRES_PER:
        raise ValueError("'unit' should be m, cm or mm")
    return entries["rvec"], tvec, unit


def read_foreign(
    paths: Sequence[Path],
    size: tuple[int, int] | None,
    unit: str | None = None,
    model: str | None = None,
    posed: bool = True,
) -> Foreign:
    """The camera is of the files' own image size, or of `size` if they give none."""
    entries, where = read_entries(paths), " + ".join(map(str, paths))
    try:
        matrix, model, own_size = _matrix(entries), _model(entries, model), _size(entries)
        if (size := own_size or size) is None:
            raise ValueError("it gives no image size. Add width and height to its camera")
        rvec, tvec, unit = _pose(entries, unit) if posed else ((0, 0, 0), (0, 0, 0), "m")
        terms = _distortion(entries, model)
        camera = opencv_camera(size, matrix, terms, rvec, tvec, unit, model or "plain")
        doubtful = model is None and len(terms) == 4
        other = replace(camera, lens=lens_from("fisheye", terms)) if doubtful else None
    except KeyError as error:
        raise InputError(f"{where}: it has no entry {error}.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    return Foreign(camera, own_size is not None, other)


def lens_unstated(where: object, remedy: str) -> InputError:
    return InputError(
        f"{where}: it has four distortion coefficients and no distortion_model, so they may be a "
        f"fisheye's (from cv2.fisheye) or a plain lens's. {remedy}"
    )


def read_opencv(
    paths: Sequence[Path],
    size: tuple[int, int] | None,
    unit: str | None = None,
    model: str | None = None,
) -> Camera:
    """Between them the files hold intrinsics and pose. The camera is scaled to `size`."""
    found, where = read_foreign(paths, size, unit, model), " + ".join(map(str, paths))
    if found.as_fisheye and not found.looks_plain(tangential=0.01):
        raise lens_unstated(where, "Add 'lens: fisheye' or 'lens: plain' to its camera.")
    return found.camera.for_size(size, f"{where}: the picture") if size else found.camera


def read_tsai(path: Path, unit: str = "mm") -> Camera:
    """The XML of PETS2009 and EPFL."""
    with reading(path, "Tsai calibration"):
        root = ElementTree.fromstring(read_text(path, "Tsai calibration").lstrip())
        p = {key: float(value) for child in root for key, value in child.attrib.items()}
        fx, fy = p["sx"] * p["focal"] / p["dpx"], p["focal"] / p["dpy"]
        return Camera(
            (int(p["height"]), int(p["width"])),
            np.array([[fx, 0, p["cx"]], [0, fy, p["cy"]], [0, 0, 1]]) + HALF_PIXEL,
            Rotation.from_euler("xyz", [p["rx"], p["ry"], p["rz"]]).as_matrix(),
            np.array([p["tx"], p["ty"], p["tz"]]) * METRES_PER[unit],
            TsaiLens(p["kappa1"] * p["focal"] ** 2),
        )


def synmvcrowd_camera(view: dict[str, Any], size: tuple[int, int]) -> Camera:
    """From one view's JSON. Its matrix is in fractions of the image, from the image's corner."""
    matrix = _numbers(view["cameraMatrix"], [9], "cameraMatrix").reshape(3, 3)
    matrix = matrix * [[size[1]], [size[0]], [1]] - HALF_PIXEL
    return opencv_camera(size, matrix, view["distCoeffs"], view["rvec"], view["tvec"])
