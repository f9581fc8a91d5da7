"""The entries of calibration files that OpenCV, ROS and Kalibr write, under their usual names."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import read_text, reading
from crowdtool.io.settings import read_yaml

WHAT = "calibration file"
SINGLE_TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"
# Keys are matched in lower case, without anything but their letters and digits.
_NAMES = {
    "camera_matrix": r"k|mtx|(cam(era)?|calibration)(mat(rix)?|mtx)"
    r"|(camera)?intrinsics?(matrix)?",
    "distortion_coefficients": r"d|(camera|lens)?dist(ortion)?(coeff?(icient)?s?|param(eter)?s)?",
    "image_width": r"(image|img|frame)?width|(image|img)w",
    "image_height": r"(image|img|frame)?height|(image|img)h",
    "image_size": r"(image|img|frame)size|(camera|image)?resolution|dim",
    "image_shape": r"(image|img|frame)shape",
    "distortion_model": r"dist(ortion)?(model|type)",
    "camera_model": r"(camera|lens|projection)?(model|type|modeltype)|lens",
    "fisheye_model": r"(use|is)?fisheye(model)?",
    "rvec": r"rvec|rotationvector",
    "tvec": r"tvec|translationvector",
    "rotation_matrix": r"r|rotationmatrix",
    "t": r"t",
    "unit": r"units?",
    **{name: name for name in ("fx", "fy", "cx", "cy", "skew", *SINGLE_TERMS)},
}
_POSE = "rvec", "tvec", "rotation_matrix", "t"
# Other keys that bear on where a point falls in the picture, and those that only look so.
_BEARING = re.compile(r"dist(?!ance)|fisheye|crop|flip|mirror|^(xi|s[1-4]|tau[xy]|scale)$")
_HARMLESS = re.compile(r"board|pattern|err|std|dev|fix|assume|zero|show|undist|flag")


def is_storage(text: str) -> bool:
    """Whether `cv2.FileStorage` wrote it. Its YAML is not YAML that other libraries read."""
    return text.lstrip().startswith(("<", "%YAML:")) or "opencv-matrix" in text


def _plain(node: cv2.FileNode) -> Any:
    if node.isMap():
        keys = node.keys()
        return node.mat() if "dt" in keys else {key: _plain(node.getNode(key)) for key in keys}
    if node.isSeq():
        return [_plain(node.at(i)) for i in range(node.size())]
    return node.real() if node.isReal() or node.isInt() else node.string()


def _parse(path: Path) -> dict[str, Any]:
    if is_storage(text := read_text(path, WHAT)):
        try:
            storage = cv2.FileStorage(
                text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
            )
            root = _plain(storage.root())
        except (cv2.error, SystemError) as error:
            raise InputError(
                f"{path}: OpenCV cannot parse this file. Write it with cv2.FileStorage."
            ) from error
    else:
        root = read_yaml(path, WHAT)
    if not isinstance(root, dict):
        raise InputError(f"{path}: expected an OpenCV or ROS calibration, with camera_matrix.")
    if (
        len(root) == 1
        and isinstance(only := next(iter(root.values())), dict)
        and "data" not in only
    ):
        root = only  # Kalibr's cam0
    return {key: v.get("data", v) if isinstance(v, dict) else v for key, v in root.items()}


def _as_numbers(value: Any) -> np.ndarray | None:
    try:
        return np.asarray(value, float).ravel()
    except TypeError, ValueError:
        return None


def _neutral(key: str, value: Any, root: dict[str, Any]) -> bool:
    """Whether a key that we do not read leaves the picture as it is."""
    if key == "roi" and isinstance(value, dict):  # ROS's window on the sensor; 0 is all of it
        whole = {side: float(root.get(side, 0)) for side in ("width", "height")}
        edges = "x_offset", "y_offset", *whole
        return all(float(value.get(edge, 0)) in (0, whole.get(edge)) for edge in edges)
    if _HARMLESS.search(key) or not _BEARING.search(key):
        return True
    if (found := _as_numbers(value)) is None:
        return str(value).lower() in ("", "false", "no", "none")
    return bool((found == (key == "scale")).all())


def _name(key: str, found: np.ndarray | None) -> str | None:
    name = next((name for name, form in _NAMES.items() if re.fullmatch(form, key)), None)
    if name and name.startswith("image_") and found is not None and not (found >= 32).any():
        return None  # that of a chessboard, or how high the camera hangs
    return name


def read_entries(paths: Sequence[Path]) -> dict[str, Any]:
    """By the names in `_NAMES`: arrays of numbers, or lower-case text. Other keys are vetted.

    `models` lists each (name, text) that may state the lens model.
    """
    entries: dict[str, Any] = {"models": []}
    unread: list[tuple[Path, str]] = []  # lists as long as a lens's coefficients
    for path in paths:
        with reading(path, WHAT):
            for typed, value in (root := _parse(path)).items():
                key, found = re.sub(r"[\W_]", "", typed.lower()), _as_numbers(value)
                entry = str(value).lower() if found is None else found
                if (name := _name(key, found)) is None:
                    if not _neutral(key, value, root):
                        raise InputError(
                            f"{path}: '{typed}' may change where points fall in the picture, and "
                            "crowdtool cannot apply it. Remove it if it does not."
                        )
                    if found is not None and len(found) in (4, 5, 8, 14) and key != "roi":
                        unread.append((path, typed))
                elif name in ("distortion_model", "camera_model"):
                    entries["models"].append((name, str(entry)))
                # A later file's pose replaces that of a chessboard in an earlier one.
                elif name in _POSE or np.array_equal(entries.get(name, entry), entry):
                    entries[name] = entry
                else:
                    raise InputError(f"{path}: '{typed}' gives a second, different {name}.")
    if unread and not entries.keys() & {"distortion_coefficients", *SINGLE_TERMS}:
        raise InputError(
            "{}: '{}' may be the lens's distortion. Name it distortion_coefficients, or remove "
            "it.".format(*unread[0])
        )
    return entries
