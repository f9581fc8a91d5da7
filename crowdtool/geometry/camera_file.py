"""The schemas of the camera file, and of the rig file that lists cameras."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from scipy.spatial.transform import Rotation

from crowdtool.geometry.calibration import (
    HALF_PIXEL,
    METRES_PER,
    lens_from,
    opencv_camera,
    read_opencv,
    read_tsai,
)
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import FisheyeLens, OpenCVLens, TsaiLens
from crowdtool.geometry.uncertainty import UNKNOWNS
from crowdtool.io.files import reading
from crowdtool.io.schemas import Name, Schema, between, checked, choice, flat, listed, named
from crowdtool.io.settings import existing, read_yaml

MAX_RIG_CAMERAS = 255  # the projection keeps a cell's winning view in one byte
_LENSES = {"plain": OpenCVLens, "fisheye": FisheyeLens, "tsai": TsaiLens}
# The fields that each form of camera needs, and those that it may have besides.
_FORMS = {
    "tsai": (["tsai"], []),
    "opencv": (["opencv"], ["width", "height", "lens"]),
    "fx": (
        ["width", "height", "fx", "fy", "cx", "cy", "rvec", "tvec"],
        ["skew", "lens", "distortion", "covariance"],
    ),
}

_Side = Annotated[int, between(1, 1e6, thousands=True)]
_Pixels = Annotated[float, between(-1e7, 1e7, thousands=True)]
_Vector = Annotated[list[float], listed(3)]


def _covariance(rows: list[list[float]]) -> list[list[float]]:
    matrix = np.array(rows)
    slack = 1e-4 * np.abs(matrix).max()  # for rounding
    if np.abs(matrix - matrix.T).max() > slack or np.linalg.eigvalsh(matrix).min() < -slack:
        raise ValueError("it is no covariance matrix. Calibrate the camera again, or delete it.")
    return rows


_Row = Annotated[list[Annotated[float, between(-1e9, 1e9)]], listed(UNKNOWNS)]
_Covariance = Annotated[
    list[_Row], Field(min_length=UNKNOWNS, max_length=UNKNOWNS), AfterValidator(_covariance)
]


class CameraFile(Schema):
    """A camera: typed as OpenCV gives it, or the names of OpenCV, ROS or Tsai files."""

    width: _Side | None = None
    height: _Side | None = None
    fx: _Pixels | None = None
    fy: _Pixels | None = None
    cx: _Pixels | None = None
    cy: _Pixels | None = None
    skew: _Pixels = 0.0
    lens: Annotated[Literal["plain", "fisheye", "tsai"], choice(_LENSES)] | None = None
    distortion: Annotated[list[float], listed(0, 1, 4, 5, 8, 12, 14)] = []  # noqa: RUF012
    rvec: _Vector | None = None
    tvec: _Vector | None = None
    unit: Annotated[Literal["m", "cm", "mm"], choice(METRES_PER)] | None = None
    opencv: (
        Annotated[list[Name], Field(min_length=1), BeforeValidator(flat, str | list[str])] | None
    ) = None
    tsai: Name | None = None
    upright: bool = False
    reference: Name | None = None
    error_m: Annotated[float, between(0, 1e6)] | None = None
    covariance: _Covariance | None = None

    @model_validator(mode="after")
    def _one_form(self) -> CameraFile:
        given = self.model_fields_set
        form = next((key for key in _FORMS if key in given), "fx")
        needed, optional = _FORMS[form]
        if given & {"width", "height"} and form != "tsai":
            needed = [*needed, "width", "height"]
        if missing := [key for key in needed if key not in given]:
            raise ValueError(f"add the field '{missing[0]}'.")
        if extra := given - {*needed, *optional, "unit", "upright", "reference", "error_m"}:
            raise ValueError(f"'{min(extra)}' does not go with '{form}', whose file gives it.")
        if form == "fx":
            lens_from(self.lens or "plain", self.distortion)
        return self

    def camera(self, where: object, folder: Path) -> Camera:
        """Paths are relative to `folder`."""
        size: Any = (self.height, self.width) if self.width else None
        if self.tsai:
            camera = read_tsai(existing(self.tsai, f"{where}: tsai", folder), self.unit or "mm")
        elif self.opencv:
            paths = [existing(name, f"{where}: opencv", folder) for name in self.opencv]
            camera = read_opencv(paths, size, self.unit, self.lens)
        else:
            matrix = [self.fx, self.skew, self.cx, 0, self.fy, self.cy, 0, 0, 1]
            pose = self.rvec, self.tvec, self.unit or "m"
            with reading(str(where), "camera"):
                camera = opencv_camera(size, matrix, self.distortion, *pose, self.lens or "plain")
        covariance = None if self.covariance is None else np.array(self.covariance)
        return replace(camera, upright=self.upright, covariance=covariance)


def _path_or_fields(node: Any) -> Any:
    """Settles which it is, so that an error is about that one and not about both."""
    if isinstance(node, dict) and [key.lower() for key in node] == ["calibration"]:  # as in a site
        [node] = node.values()
    return node if node and isinstance(node, str) else CameraFile.model_validate(node)


CameraEntry = Annotated[str | CameraFile, BeforeValidator(_path_or_fields)]


def resolved(entry: str | CameraFile, where: str, folder: Path) -> tuple[CameraFile, str, Path]:
    """The fields that an entry holds or names, their place for messages, and their folder."""
    if isinstance(entry, CameraFile):
        return entry, where, folder
    path = existing(entry, where, folder)
    return checked(CameraFile, read_yaml(path, "camera file"), path), str(path), path.parent


def camera_from(entry: Any, where: str, folder: Path) -> Camera:
    """From a camera file's path, or its fields."""
    fields, where, folder = resolved(
        checked(CameraFile, entry, where) if isinstance(entry, dict) else entry, where, folder
    )
    return fields.camera(where, folder)


def described(camera: Camera) -> dict[str, Any]:
    """The fields of a camera file."""
    (fx, skew, cx), (_, fy, cy), _ = (camera.intrinsics - HALF_PIXEL).tolist()
    fields = dict(width=camera.size[1], height=camera.size[0], fx=fx, fy=fy, cx=cx, cy=cy)
    if skew:
        fields["skew"] = skew
    for name, kind in _LENSES.items():
        if isinstance(camera.lens, kind):
            fields |= {"lens": name, "distortion": list(astuple(camera.lens))}  # type: ignore[call-overload]
    rvec = Rotation.from_matrix(camera.rotation).as_rotvec()
    fields |= {"rvec": rvec.tolist(), "tvec": camera.translation_m.tolist()}
    if camera.covariance is not None:
        fields["covariance"] = [[float(f"{x:.8g}") for x in row] for row in camera.covariance]
    return fields


def _span(ends: list[float]) -> list[float]:
    if ends[0] == ends[1]:
        raise ValueError("expected [from, to], with two different numbers.")
    return sorted(ends)


class Ground(Schema):
    x_m: Annotated[list[float], listed(2), AfterValidator(_span)]
    y_m: Annotated[list[float], listed(2), AfterValidator(_span)]
    z_m: Annotated[float, between(-1e7, 1e7, thousands=True)] = 0.0


class RigFile(Schema):
    """Cameras by name, and the ground that they watch."""

    ground: Ground
    cameras: Annotated[dict[str, CameraEntry], named(MAX_RIG_CAMERAS, "views")]
