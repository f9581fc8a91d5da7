"""The rig file: a user's cameras and the ground that they watch, in YAML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from crowdtool.errors import InputError, did_you_mean
from crowdtool.files import read_text, reading
from crowdtool.geometry.calibration import METRES_PER, opencv_camera, read_opencv, read_tsai
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.grid import Grid

_TYPED = ("fx", "fy", "cx", "cy", "rvec", "tvec")


class Rig(NamedTuple):
    cameras: dict[str, Camera]
    ground: Grid


def _fields(
    node: Any, where: str, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise InputError(f"{where}: expected the fields {', '.join(required)}.")
    fields, known = {key.lower(): value for key, value in node.items()}, [*required, *optional]
    if unknown := fields.keys() - set(known):
        raise InputError(
            f"{where}: unknown field '{min(unknown)}'. {did_you_mean(min(unknown), known)}"
        )
    if missing := set(required) - fields.keys():
        raise InputError(f"{where}: add the field '{min(missing)}'.")
    return fields


def _camera(node: Any, where: str, folder: Path) -> Camera:
    given = {key.lower() for key in node} if isinstance(node, dict) else set()
    if "tsai" in given:
        f = _fields(node, where, ["tsai"], ["unit"])
    elif "opencv" in given:
        f = _fields(node, where, ["opencv", "width", "height"], ["unit"])
    else:
        f = _fields(node, where, ["width", "height", *_TYPED], ["distortion", "unit"])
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


class _TextOnly(yaml.BaseLoader):
    """Leaves every value as text, so a camera called 01 or NO keeps its name. Nothing is run."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [str(key.value).lower() for key, _ in node.value]
        if len(set(keys)) < len(keys):
            raise ValueError(f"'{max(keys, key=keys.count)}' is given twice")
        return super().construct_mapping(node, deep)


def read_rig(path: Path, cell_m: float = 0.1) -> Rig:
    with reading(path, "rig file"):
        rig = _fields(
            yaml.load(read_text(path, "rig file"), _TextOnly), str(path), ["ground", "cameras"]
        )
    ground = _fields(rig["ground"], f"{path}: ground", ["x_m", "y_m"], ["z_m"])
    with reading(f"{path}: ground", "area, whose x_m and y_m are each [from, to]"):
        (x0, x1), (y0, y1) = np.sort(np.array([ground["x_m"], ground["y_m"]], float)).tolist()
        grid = Grid((y1 - y0, x1 - x0), cell_m, (x0, y0), "m", float(ground.get("z_m", 0)))
    if not isinstance(rig["cameras"], dict) or not rig["cameras"]:
        raise InputError(f"{path}: cameras should list each camera under its name.")
    cameras = {}
    floor_m = grid.with_cell(max(grid.extent) / 100).world_points_m([0.0, 1.7])
    for name, node in rig["cameras"].items():
        cameras[name] = _camera(node, where := f"{path}: cameras.{name}", path.parent)
        centre_m = cameras[name].centre_m
        if not (0 < centre_m[2] - floor_m[0, 0, 0, 2] < 200 and cameras[name].sees(floor_m).any()):
            raise InputError(
                f"{where}: it stands at {centre_m.round(1).tolist()} m, and is not within 200 m "
                "above the ground and looking at it. Check its unit, and that the world is "
                "right-handed with z up."
            )
    return Rig(cameras, grid)
