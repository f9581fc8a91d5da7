"""A site's camera file, from floor points or another calibration, and a picture to check it by."""

import os
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.calibration import opencv_camera, read_storage
from crowdtool.geometry.fitting import Fit, HeightNeeded, fit_camera, to_level_m
from crowdtool.geometry.rig import camera_from
from crowdtool.io.files import reading, write_text
from crowdtool.io.images import read_image, write_jpeg
from crowdtool.io.tables import numbers, read_table
from crowdtool.visualization.calibration import draw_check

_COLUMNS = "x_px", "y_px", "x_m", "y_m"
# Headers lose their spaces, so these also stand for "x px" and "X (m)".
_ALIASES = {
    form.format(*n.split("_")): n for n in (*_COLUMNS, "z_m") for form in ("{}{}", "{}({})")
}


def read_points(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pixels from the picture's top left corner, and (N, 3) positions."""
    rows = []
    for where, row in read_table(path, "table of points", _COLUMNS, _ALIASES):
        rows.append(numbers(where, row | {"z_m": row.get("z_m") or "0"}, [*_COLUMNS, "z_m"]))
        if not np.abs(rows[-1]).max() < 1e7:
            raise InputError(f"{where}: expected finite numbers below ten million.")
    table = np.reshape(rows, (-1, 5))
    return table[:, :2], table[:, 2:]


def _known(size: tuple[int, int], focal_px: float | None, intrinsics: Path | None) -> Camera | None:
    if intrinsics is not None:
        values = read_storage(intrinsics)
        with reading(intrinsics, "OpenCV calibration"):
            lens = values.get("distortion_coefficients", [])
            return opencv_camera(size, values["camera_matrix"], lens, [0] * 3, [0] * 3)
    if focal_px is None:
        return None
    matrix = [focal_px, 0, (size[1] - 1) / 2, 0, focal_px, (size[0] - 1) / 2, 0, 0, 1]
    return opencv_camera(size, matrix, [], [0] * 3, [0] * 3)


def _relative(path: Path, out: Path) -> str:
    return Path(os.path.relpath(path.resolve(), out.resolve().parent)).as_posix()


def _write(out: Path, described: dict[str, Any], picture: Path, check: np.ndarray) -> None:
    write_jpeg(out.with_suffix(".check.jpg"), check)
    described = {**described, "reference": _relative(picture, out)}
    write_text(
        out, yaml.safe_dump(described, sort_keys=False, default_flow_style=None, allow_unicode=True)
    )


def _check_height(camera: Camera, source: object, floor_m: float) -> None:
    if not 0.5 < (height_m := camera.centre_m[2] - floor_m) < 100:
        raise InputError(
            f"{source}: the camera would be {height_m:.1f} m above the floor. Check that lengths "
            "are not centimetres or millimetres, and that the world is right-handed with z up."
        )


def calibrate(
    picture: Path,
    points: Path,
    out: Path,
    height_m: float | None = None,
    focal_px: float | None = None,
    intrinsics: Path | None = None,
) -> Fit:
    """Writes `out` and, beside it, the picture with the floor drawn in."""
    if not all(value is None or 0 < value < 1e6 for value in (height_m, focal_px)):
        raise InputError("The camera's height and its focal length must be above 0.")
    image, (pixels, points_m) = read_image(picture), read_points(points)
    known = _known(size := (image.shape[0], image.shape[1]), focal_px, intrinsics)
    try:
        fit = fit_camera(pixels, points_m, size, known, height_m)
    except HeightNeeded as error:
        raise HeightNeeded(f"{points}: {error}, and give it as --height-m.") from None
    except InputError as error:
        raise InputError(f"{points}: {error}") from None
    camera, ((fx, _, cx), (_, fy, cy), _) = fit.camera, fit.camera.intrinsics.tolist()
    _check_height(camera, points, points_m[:, 2].min())
    described = {
        "width": size[1],
        "height": size[0],
        "fx": fx,
        "fy": fy,
        "cx": cx - 0.5,
        "cy": cy - 0.5,
    }
    if camera.lens is not None:
        described["distortion"] = list(astuple(camera.lens))  # type: ignore[call-overload, assignment]
    pose = {
        "rvec": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
        "tvec": camera.translation_m.tolist(),
    }
    _write(out, described | pose, picture, draw_check(image, camera, points_m, pixels))
    return fit


def import_calibration(
    picture: Path, kind: str, files: Sequence[Path], out: Path, unit: str | None = None
) -> Camera:
    """`kind` is "tsai" or "opencv". The camera file names those files, which must stay."""
    image = read_image(picture)
    names = [_relative(file, out) for file in files]
    sized = {"opencv": names, "width": image.shape[1], "height": image.shape[0]}
    described: dict[str, Any] = {"tsai": names[0]} if kind == "tsai" else sized
    described |= {"unit": unit} if unit else {}
    out.parent.mkdir(parents=True, exist_ok=True)
    camera = camera_from(described, str(files[0]), out.resolve().parent).for_image(image, picture)
    _check_height(camera, files[0], 0.0)
    # Around where the lower part of the picture meets the floor.
    lower_px = np.array([(0.1, 0.55), (0.9, 0.55), (0.5, 0.98)]) * camera.size[::-1]
    around_m = camera.centre_m + (to_level_m(camera, lower_px, 0.0) - camera.centre_m).clip(-40, 40)
    _write(out, described, picture, draw_check(image, camera, around_m * (1, 1, 0), lower_px[:0]))
    return camera
