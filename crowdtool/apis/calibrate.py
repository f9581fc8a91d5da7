"""A camera file, from floor points or another calibration, and a picture to check it by."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from PIL import Image

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.calibration import Foreign, lens_unstated, read_foreign
from crowdtool.geometry.camera_file import camera_from
from crowdtool.geometry.fitting import Fit, HeightNeeded, LensNeeded, ShapeNeeded, fit_camera
from crowdtool.geometry.foreign import WHAT, is_storage
from crowdtool.geometry.marks import read_points
from crowdtool.geometry.rig import LOWEST_M
from crowdtool.geometry.uncertainty import on_level
from crowdtool.io.files import read_text, replacing, write_text
from crowdtool.io.images import read_image, write_jpeg
from crowdtool.io.settings import read_yaml
from crowdtool.io.videos import first_picture, is_video
from crowdtool.visualization.calibration import draw_check

_SAY_LENS = "Say which with --lens fisheye or --lens plain."
_REMEDIES = {
    HeightNeeded: ", and give it as --height-m.",
    LensNeeded: f". {_SAY_LENS} Points near the picture's corners would show it too.",
    ShapeNeeded: ". Give the picture's true shape, in which a ball is round, as --aspect 16:9, "
    "--aspect 4:3 or the like.",
}


class Still(NamedTuple):
    """A picture as a viewer shows it, or a video's first."""

    path: Path
    image: np.ndarray
    of_video: bool

    @classmethod
    def read(cls, path: Path) -> Still:
        video = is_video(path)
        return cls(path, first_picture(path) if video else read_image(path, upright=True), video)

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[0], self.image.shape[1]

    def kept(self, out: Path) -> Path:
        """Its image file. A video's is written beside the camera file `out`."""
        if not self.of_video:
            return self.path
        # Not NAME.png, which a rig would take for a second recording of that camera.
        with replacing(path := out.with_suffix(".still.png")) as temporary:
            Image.fromarray(self.image).save(temporary, "PNG")
        return path


def _check_sized(found: Foreign, path: Path) -> None:
    """The axis meets a picture near its middle, which betrays a calibration of another size."""
    (height, width), centre = found.camera.size, found.camera.intrinsics[:2, 2]
    off = 2 * centre / (width, height) - 1
    # Real cameras stray further along y: one of Wildtrack's by a third.
    astray = (abs(off) > (0.15, 0.4)).any() or off.min() > 0.1 or off.max() < -0.1
    if astray and not found.sized:
        raise InputError(
            f"{path}: it gives no image size, and its centre suggests about {2 * centre[0]:.0f} x "
            f"{2 * centre[1]:.0f}, not the picture's {width} x {height}. Add image_width and "
            "image_height to it: the size at which it was calibrated."
        )


def _is_camera_file(path: Path) -> bool:
    node = None if is_storage(read_text(path, WHAT)) else read_yaml(path, WHAT)
    keys = {key.lower() for key in node} if isinstance(node, dict) else set()
    return bool(keys & {"tsai", "opencv"}) or keys >= {"fx", "rvec", "width"}


def _known(path: Path, still: Still, lens: str | None, aspect: float | None) -> list[Camera]:
    """The cameras that a file of intrinsics may mean, at the still's size."""
    if _is_camera_file(path):
        if lens:
            raise InputError(f"{path} is a camera file, which says what its lens is. Drop --lens.")
        cameras = [camera_from(str(path), "--intrinsics", Path())]
    else:
        _check_sized(found := read_foreign([path], still.size, model=lens, posed=False), path)
        cameras = [found.camera, *filter(None, [found.as_fisheye])]
    shown = still.size if aspect is None else (still.size[0], round(aspect * still.size[0]))
    cameras = [c if c.size == still.size else c.for_size(shown, still.path) for c in cameras]
    return [camera.resized(still.size) for camera in cameras]


def _relative(path: Path, out: Path) -> str:
    return Path(os.path.relpath(path.resolve(), out.resolve().parent)).as_posix()


def write_camera(out: Path, fields: dict[str, Any], still: Still, check: np.ndarray) -> None:
    """Write a camera file of those fields, with the `check` picture beside it."""
    write_jpeg(out.with_suffix(".check.jpg"), check)
    fields = {**fields, "upright": True, "reference": _relative(still.kept(out), out)}
    write_text(
        out, yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, allow_unicode=True)
    )


def _check_height(camera: Camera, source: object, floor_m: float) -> None:
    if not LOWEST_M < (height_m := camera.centre_m[2] - floor_m) < 100:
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
    lens: str | None = None,
    aspect: float | None = None,
) -> Fit:
    """Fit a camera to a table of marks on the floor, and save it as a camera file.

    Writes `out` and, beside it, the picture with the floor drawn in. See `fit_camera`.
    """
    if not all(value is None or 0 < value < 1e6 for value in (height_m, focal_px)):
        raise InputError("The camera's height and its focal length must be above 0.")
    still, (pixels, points_m) = Still.read(picture), read_points(points)
    known = _known(intrinsics, still, lens, aspect) if intrinsics else []
    try:
        fit = fit_camera(pixels, points_m, still.size, known, height_m, focal_px, lens, aspect)
    except InputError as error:
        if intrinsics and isinstance(error, LensNeeded):
            if read_foreign([intrinsics], still.size, posed=False).looks_plain(tangential=0):
                return calibrate(picture, points, out, height_m, None, intrinsics, "plain", aspect)
            raise lens_unstated(intrinsics, _SAY_LENS) from None
        raise type(error)(f"{points}: {error}{_REMEDIES.get(type(error), '')}") from None
    _check_height(fit.camera, points, points_m[:, 2].min())
    write_camera(out, fit.fields(), still, draw_check(still.image, fit.camera, points_m, pixels))
    return fit


def import_calibration(
    picture: Path,
    kind: str,
    files: Sequence[Path],
    out: Path,
    unit: str | None = None,
    lens: str | None = None,
) -> Camera:
    """Make a camera file from another program's calibration.

    `kind` is "tsai" or "opencv". The camera file names those files, which must stay.
    """
    still, options = Still.read(picture), {"unit": unit, "lens": lens}
    fields: dict[str, Any] = {kind: str(files[0])}
    if kind == "opencv":
        _check_sized(found := read_foreign(files, still.size, unit, lens), files[0])
        if found.as_fisheye and not found.looks_plain(tangential=0):
            raise lens_unstated(files[0], _SAY_LENS)
        fields = {kind: list(map(str, files)), "width": still.size[1], "height": still.size[0]}
    fields |= {key: value for key, value in options.items() if value}
    camera = camera_from(fields, f"--{kind}", Path()).for_image(still.image, picture)
    _check_height(camera, files[0], 0.0)
    names = [_relative(file, out) for file in files]
    fields[kind] = names if kind == "opencv" else names[0]
    # Around where the lower part of the picture meets the floor.
    lower_px = np.array([(0.1, 0.55), (0.9, 0.55), (0.5, 0.98)]) * camera.size[::-1]
    offsets_m = on_level(camera, lower_px) - camera.centre_m
    offsets_m = np.where(np.isnan(offsets_m), 40 * camera.rays(lower_px), offsets_m).clip(-40, 40)
    around_m = (camera.centre_m + offsets_m) * (1, 1, 0)
    write_camera(out, fields, still, draw_check(still.image, camera, around_m, lower_px[:0]))
    return camera
