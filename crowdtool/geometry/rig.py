"""The rig file: a user's cameras and the ground that they watch, in YAML."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdtool.errors import InputError
from crowdtool.geometry.calibration import METRES_PER, opencv_camera, read_opencv, read_tsai
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.grid import Grid
from crowdtool.io.files import reading
from crowdtool.io.settings import fields, named, read_yaml

_TYPED = ("fx", "fy", "cx", "cy", "rvec", "tvec")


class Rig(NamedTuple):
    cameras: dict[str, Camera]
    ground: Grid


def camera_from(node: Any, where: str, folder: Path) -> Camera:
    given = {key.lower() for key in node} if isinstance(node, dict) else set()
    if "tsai" in given:
        f = fields(node, where, ["tsai"], ["unit"])
    elif "opencv" in given:
        f = fields(node, where, ["opencv", "width", "height"], ["unit"])
    else:
        f = fields(node, where, ["width", "height", *_TYPED], ["distortion", "unit"])
    unit = str(f.get("unit", "mm" if "tsai" in f else "m")).lower()
    if unit not in METRES_PER:
        raise InputError(f"{where}: unit is '{unit}'. Use m, cm or mm.")
    if "tsai" in f:
        return read_tsai(folder / f["tsai"], unit)
    with reading(where, "camera"):
        size = int(f["height"]), int(f["width"])
        if "opencv" in f:
            return read_opencv([folder / name for name in np.atleast_1d(f["opencv"])], size, unit)
        matrix = [f["fx"], 0, f["cx"], 0, f["fy"], f["cy"], 0, 0, 1]
        return opencv_camera(size, matrix, f.get("distortion") or [], f["rvec"], f["tvec"], unit)


def read_rig(path: Path, cell_m: float = 0.1) -> Rig:
    rig = fields(read_yaml(path, "rig file"), str(path), ["ground", "cameras"])
    ground = fields(rig["ground"], f"{path}: ground", ["x_m", "y_m"], ["z_m"])
    with reading(f"{path}: ground", "area, whose x_m and y_m are each [from, to]"):
        (x0, x1), (y0, y1) = np.sort(np.array([ground["x_m"], ground["y_m"]], float)).tolist()
        grid = Grid((y1 - y0, x1 - x0), cell_m, (x0, y0), "m", float(ground.get("z_m", 0)))
    cameras = {}
    for name, node in named(rig["cameras"], f"{path}: cameras").items():
        cameras[name] = camera_from(node, where := f"{path}: cameras.{name}", path.parent)
        check_placed(cameras[name], grid, where)
    return Rig(cameras, grid)


def check_placed(camera: Camera, ground: Grid, where: str) -> None:
    level = replace(
        ground, cell=max(ground.extent) / 100, elevation_m=float(np.min(ground.elevation_m))
    )
    floor_m = level.world_points_m([0.0, 1.7])
    if not (0 < camera.centre_m[2] - floor_m[0, 0, 0, 2] < 200 and camera.sees(floor_m).any()):
        raise InputError(
            f"{where}: it stands at {camera.centre_m.round(1).tolist()} m, and is not within 200 m "
            "above the ground and looking at it. Check its unit, and that the world is "
            "right-handed with z up."
        )
