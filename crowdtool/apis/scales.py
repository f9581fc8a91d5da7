"""Gauge on an image of any size: in tiles, and at the scale that suits its people."""

from itertools import product

import cv2
import numpy as np

from crowdtool.apis.runtimes import Runtime
from crowdtool.geometry import Grid
from crowdtool.readout import SOMEONE, hills, read_out
from crowdtool.structures import Prediction

TILE_PX, HALO_PX = 1280, 192  # multiples of the network's coarsest stride
WHOLE_PX = 1920 * 1088  # an image up to this size is not tiled
SMALLEST_PX = 640 * 480  # no image is shrunk below this
FINER_MUST_ADD = 1.15


def tiled_maps(runtime: Runtime, image: np.ndarray, stride: int) -> np.ndarray:
    """Tiles overlap for context, but each cell comes from one of them, so none counts twice."""
    height, width = image.shape[:2]
    if height * width <= WHOLE_PX:
        return runtime(image)
    maps, cells = np.empty((4, *Grid((height, width), stride).size), np.float32), TILE_PX // stride
    for y, x in product(range(0, height, TILE_PX), range(0, width, TILE_PX)):
        top, left = max(y - HALO_PX, 0), max(x - HALO_PX, 0)
        part = runtime(image[top : y + TILE_PX + HALO_PX, left : x + TILE_PX + HALO_PX])
        own = maps[:, y // stride :, x // stride :][:, :cells, :cells]
        own[:] = part[:, (y - top) // stride :, (x - left) // stride :][
            :, : own.shape[1], : own.shape[2]
        ]
    return maps


def _maps_at(
    runtime: Runtime, image: np.ndarray, scale: float, stride: int
) -> tuple[np.ndarray, Grid]:
    """The grid is in the pixels of `image`, whatever the `scale`."""
    if scale != 1:
        scale = max(scale, 1 / min(image.shape[:2]))
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)
    grid = Grid((image.shape[0] / scale, image.shape[1] / scale), stride / scale)
    return tiled_maps(runtime, image, stride), grid


def _read(maps: np.ndarray, grid: Grid, image: np.ndarray, readout: dict) -> Prediction:
    found = read_out(maps, grid, **readout)
    assert found.points is not None
    found.points = np.minimum(found.points, np.array(image.shape[1::-1]) - 0.01)
    return found


def predict_scaled(
    runtime: Runtime, image: np.ndarray, scale: float, stride: int, readout: dict
) -> Prediction:
    return _read(*_maps_at(runtime, image, scale, stride), image, readout)


def predict_any_scale(
    runtime: Runtime, image: np.ndarray, stride: int, readout: dict
) -> Prediction:
    """A large photograph may hold many tiny heads or a few huge ones, so each octave is tried.

    Too coarse a scale merges heads, and too fine a one misses them. A finer scale wins only if it
    tells clearly more of them apart.
    """
    octaves = max(int(np.log2(image.shape[0] * image.shape[1] / SMALLEST_PX) / 2), 0)
    best, most = (np.empty(0), Grid((1, 1))), -1.0
    for octave in range(octaves, -1, -1):
        maps, grid = _maps_at(runtime, image, 0.5**octave, stride)
        _, mass, summits = hills(maps[0])
        if (distinct := (np.bincount(summits, mass) > SOMEONE).sum()) > most:
            best, most = (maps, grid), FINER_MUST_ADD * distinct
    return _read(*best, image, readout)
