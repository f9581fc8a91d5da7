"""A rig: a user's cameras and the ground that they watch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.grid import Grid

LOWEST_M, HIGHEST_M = 0.5, 200  # of a camera above the ground; beyond them, its unit is wrong


class Rig(NamedTuple):
    cameras: dict[str, Camera]
    ground: Grid


def read_rig(path: Path, cell_m: float = 0.1) -> Rig:
    """Read and check a rig file. Its ground gets cells of side `cell_m`."""
    # Imported here, so that predicting on one image does not wait for pydantic.
    from crowdtool.geometry.camera_file import RigFile, camera_from
    from crowdtool.io.schemas import checked
    from crowdtool.io.settings import read_yaml, shown

    rig = checked(RigFile, read_yaml(path, "rig file"), path)
    (x0, x1), (y0, y1) = rig.ground.x_m, rig.ground.y_m
    try:
        ground = Grid((y1 - y0, x1 - x0), cell_m, (x0, y0), "m", rig.ground.z_m)
    except ValueError as error:
        raise InputError(f"{path}: ground: {error}") from None
    cameras = {}
    for name, entry in rig.cameras.items():
        cameras[name] = camera_from(entry, where := f"{path}: cameras.{shown(name)}", path.parent)
        check_placed(cameras[name], [ground], where)
    return Rig(cameras, ground)


def check_placed(camera: Camera, areas: Sequence[Grid], where: str) -> None:
    """It must stand above one of these level areas, and look at it."""
    for area in areas:
        floor_m = area.with_cell(max(area.extent) / 100).world_points_m([0.0, 1.7])
        height_m = camera.centre_m[2] - area.elevation_m
        if LOWEST_M <= height_m < HIGHEST_M and camera.sees(floor_m).any():
            return
    raise InputError(
        f"{where}: it stands at {camera.centre_m.round(2).tolist()} m, and is not {LOWEST_M} to "
        f"{HIGHEST_M} m above the ground and looking at it. Check its unit, and that the world is "
        "right-handed with z up."
    )
