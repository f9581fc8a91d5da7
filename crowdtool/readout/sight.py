"""The one rule for which cells of the ground count as seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import shapely

from crowdtool.geometry import Camera, Grid

SEEN_HEIGHTS_M = (1.0, 1.65)  # chest and head
LEAST_PX_PER_M = 15.0  # people who look smaller are beyond what the models have learnt


def seen_cells(
    camera: Camera,
    ground: Grid,
    blind_m: Sequence[np.ndarray] = (),
    least_px_per_m: float = LEAST_PX_PER_M,
) -> np.ndarray:
    """(H, W) whether a person's chest and head there would be in the frame, and large enough.

    `camera` has the size of the picture. `blind_m` holds the (K, 2) corners of any polygons of
    ground that something hides from it.
    """
    points_m = ground.world_points_m(SEEN_HEIGHTS_M)
    _, depths_m, in_frame = camera.locate(points_m)
    seen = in_frame.all(2) & (depths_m[..., 0] * least_px_per_m < abs(camera.intrinsics[1, 1]))
    for corners_m in blind_m:
        outline = shapely.Polygon(corners_m[:, :2])
        seen &= ~shapely.contains_xy(outline, points_m[:, :, 0, 0], points_m[:, :, 0, 1])
    return seen


def camera_key(camera: Camera) -> tuple:
    """Equal for cameras that see alike. What is worked out for a fixed rig is kept under it."""
    return camera.matrix.tobytes(), camera.size, camera.lens


def grid_key(grid: Grid) -> tuple:
    return grid.size, grid.cell, tuple(grid.origin), np.asarray(grid.elevation_m).tobytes()


@dataclass(frozen=True)
class _Rig:
    key: tuple
    cameras: Sequence[Camera] = field(compare=False)
    ground: Grid = field(compare=False)


@lru_cache(maxsize=2)  # a rig as it was recorded, and as it is resized for the model
def _seen_by_any(rig: _Rig) -> np.ndarray:
    return np.any([seen_cells(camera, rig.ground) for camera in rig.cameras], 0)


def seen_ground(cameras: Sequence[Camera], ground: Grid) -> np.ndarray:
    """(H, W) the `seen_cells` of any of the cameras."""
    return _seen_by_any(_Rig((*map(camera_key, cameras), grid_key(ground)), cameras, ground)).copy()
