"""A network on an image of any size: the choice of scale, and of tiles."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.readout.arrays import Arrays, Settings, kind_of, read
from crowdtool.readout.bodies import BodyRuntime
from crowdtool.readout.people import CELLS_PER_BLOCK, Blocks, weigh_people
from crowdtool.readout.tiles import join_tiles, tiled_arrays, tiles
from crowdtool.readout.watershed import distinct_people
from crowdtool.structures import CrowdSample, Prediction

Runtime = Callable[[np.ndarray], Arrays]  # one pass over (H, W, 3) RGB bytes

TILE_PX, HALO_PX = 1280, 192  # multiples of Gauge's coarsest stride
WHOLE_PX = 1920 * 1088  # Gauge does not tile an image up to this size
SMALLEST_PX = 640 * 480  # nor shrink one below this
FINER_MUST_ADD = 1.15
LONGEST_PX = 2048  # other methods' papers shrink test images to this side


def is_gauges(readout: Settings | None) -> bool:
    """Gauge's read-outs choose their own scale and tiles."""
    return readout is not None and kind_of(readout) in ("gauge", "people")


def predict_image(
    runtime: Runtime,
    image: np.ndarray,
    stride: int,
    readout: Settings,
    scale: float | None = None,
    bodies: BodyRuntime | None = None,
    camera: Camera | None = None,
) -> Prediction:
    """Run a network on one image, and read its arrays as a `Prediction`.

    In the pixels of `image`, whatever `scale` it is resized by for the network.

    Without a `scale`, Gauge finds the one that suits the people, and other models take that of
    `predict_resized`. A model that measures `bodies` does so better with the image's `camera`.
    """
    if not is_gauges(readout):
        return predict_resized(
            lambda sample: _in_passes(runtime, sample.image, stride, readout),
            CrowdSample(image),
            scale,
        )
    strides = {"maps": stride}
    if kind_of(readout) == "people":
        strides["blocks"] = CELLS_PER_BLOCK * stride
    if scale is None:
        arrays, grid = _at_best_scale(runtime, image, strides)
    else:
        arrays, grid = _gauge_arrays(runtime, image, strides, scale)
    found = read(arrays, grid, readout)
    found.points = np.minimum(found.columns["points"], np.array(image.shape[1::-1]) - 0.01)
    if bodies is None:
        return found
    coarse = Blocks.on(grid, arrays["blocks"])
    coarse = coarse._replace(log_stature_px=coarse.log_stature_px + np.log(grid.cell / stride))
    return weigh_people(found, coarse, bodies, image, camera, readout["margins"][3])


def predict_resized(
    predict: Callable[[CrowdSample], Prediction], sample: CrowdSample, scale: float | None = None
) -> Prediction:
    """In the pixels of `sample`, which is resized by `scale` or else shrunk to `LONGEST_PX`."""
    scale = scale or min(1, LONGEST_PX / max(sample.size))
    return predict(sample.resized(scale)).scaled(1 / scale)


def _in_passes(runtime: Runtime, image: np.ndarray, stride: int, readout: Settings) -> Prediction:
    size = image.shape[:2]
    return join_tiles(
        [
            [read(runtime(image[tile.window]), tile.grid(stride), readout) for tile in row]
            for row in tiles(size, readout.get("tile") or max(size))
        ]
    )


def _gauge_arrays(
    runtime: Runtime, image: np.ndarray, strides: Mapping[str, int], scale: float
) -> tuple[Arrays, Grid]:
    """The grid is in the pixels of `image`, whatever the `scale`."""
    if scale != 1:
        scale = max(scale, 1 / min(image.shape[:2]))
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)
    size = height, width = image.shape[:2]
    side = TILE_PX if height * width > WHOLE_PX else max(size)
    arrays = tiled_arrays(lambda *window: runtime(image[window]), size, side, HALO_PX, strides)
    return arrays, Grid((height / scale, width / scale), strides["maps"] / scale)


def _at_best_scale(
    runtime: Runtime, image: np.ndarray, strides: Mapping[str, int]
) -> tuple[Arrays, Grid]:
    """A large photograph may hold many tiny heads or a few huge ones, so each octave is tried.

    Too coarse a scale merges heads, and too fine a one misses them. A finer scale wins only if it
    tells clearly more of them apart.
    """
    octaves = max(int(np.log2(image.shape[0] * image.shape[1] / SMALLEST_PX) / 2), 0)
    best: tuple[Arrays, Grid] = {}, Grid((1, 1))
    most = -1.0
    for octave in range(octaves, -1, -1):
        arrays, grid = _gauge_arrays(runtime, image, strides, 0.5**octave)
        if (distinct := distinct_people(arrays["maps"][0])) > most:
            best, most = (arrays, grid), FINER_MUST_ADD * distinct
    return best
