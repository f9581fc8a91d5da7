"""A camera's picture with no recognisable face in it.

Blurring the heads that a model finds would leave each one that it misses in plain view. So the
whole picture is blurred, and detail is given back only where it shows the empty scene.
"""

import cv2
import numpy as np

from crowdtool.geometry import Camera
from crowdtool.monitoring.clarity import blurred, grey

BLUR_M = 0.04  # the Gaussian's sigma on a face, which is 0.15 m wide
_LEAST_PX = 1.5  # the same in the picture, for people who are far away
_SCENE_SHARE = 0.25  # of that blur, the scene keeps some: its still may hold someone
_TOP_M, _NEAREST_M = 2.0, 3.0  # of a head above the floor, and from a camera at that height
_CELL_PX = 4  # masks are this much coarser than the picture


def _px_per_m(camera: Camera, floor_m: float) -> np.ndarray:
    """(H, W) the scale of the nearest head that each pixel could show."""
    height, width = camera.size
    across, down = np.meshgrid(np.linspace(0, width, 33), np.linspace(0, height, 33))
    with np.errstate(all="ignore"):  # a lens model may have no ray for a corner
        falls = -camera.rays(np.column_stack([across.ravel(), down.ravel()]))[:, 2]
    clearance_m = max(camera.centre_m[2] - floor_m - _TOP_M, 0)
    # A level ray meets no one who stands on the floor, but may meet someone on a balcony.
    reach_m = clearance_m / np.nan_to_num(falls, nan=1).clip(min=1 / 3)
    scale = np.abs(camera.intrinsics.diagonal()[:2]).max() / reach_m.clip(min=_NEAREST_M)
    return cv2.resize(scale.reshape(across.shape).astype(np.float32), (width, height))


def _smeared(picture: np.ndarray, sigma_px: np.ndarray) -> np.ndarray:
    """Blurred by each pixel's own sigma. Halving discards detail, which no filter restores."""
    levels = np.log2(1 + 1.5 * sigma_px**2) / 2  # n halvings give a variance of (4^n - 1) / 1.5
    pyramid = [picture]
    for _ in range(int(np.ceil(levels.max()))):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    result = pyramid.pop()
    for level, finer in reversed(list(enumerate(pyramid))):
        size = finer.shape[1::-1]
        kept = (level + 1 - cv2.resize(levels, size, interpolation=cv2.INTER_AREA)).clip(0, 1)
        result = cv2.blendLinear(finer, cv2.pyrUp(result, dstsize=size), kept, 1 - kept)
    return result


def _relief(picture: np.ndarray) -> np.ndarray:
    """Its edges and texture, which a change of light leaves much as they are."""
    level = np.log(grey(picture.astype(np.float32)) + 12)
    return blurred(level, 1.0) - blurred(level, 4.0)


class Veil:
    """Blurs one camera's pictures, which have the size of `camera`.

    Args:
        floor_m: The height of the highest floor.
        still: The empty scene. Without it, every picture is blurred all over.
    """

    def __init__(self, camera: Camera, floor_m: float, still: np.ndarray | None = None) -> None:
        self.px_per_m = _px_per_m(camera, floor_m)
        self.sigma_px = (BLUR_M * self.px_per_m).clip(min=_LEAST_PX)
        self.scene = None if still is None else _relief(still)

    def _people(self, picture: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """(H, W) 1 at whatever is not the empty scene and at each head, with a soft margin."""
        assert self.scene is not None
        height, width = self.scene.shape
        size = max(width // _CELL_PX, 1), max(height // _CELL_PX, 1)

        def coarse(values: np.ndarray) -> np.ndarray:
            return cv2.resize(values, size, interpolation=cv2.INTER_AREA)

        change, texture = coarse((_relief(picture) - self.scene) ** 2), coarse(self.scene**2)
        rest = (change < 0.02**2 + 0.25 * texture).astype(np.uint8)
        cells_per_m = coarse(self.px_per_m) / _CELL_PX
        for x, y in (heads.clip(0, 0.9999) * size).astype(int).tolist():
            cv2.circle(rest, (x, y), round(0.12 * float(cells_per_m[y, x])), (0,), -1)
        beyond = cv2.distanceTransform(rest, cv2.DIST_L2, 3) - (0.1 * cells_per_m).clip(min=1.5)
        return cv2.resize((1 - beyond / 2).clip(0, 1), (width, height))

    def __call__(self, picture: np.ndarray, heads: np.ndarray | None) -> np.ndarray:
        """`heads` (N, 2) are shares of its width and height, or None if it could not be read.

        The camera of such a picture may have been turned, so it gets the strongest blur all over.
        """
        if heads is None:
            return _smeared(picture, np.full_like(self.sigma_px, self.sigma_px.max()))
        if self.scene is None:
            return _smeared(picture, self.sigma_px)
        people = self._people(picture, heads)
        return _smeared(picture, self.sigma_px * (_SCENE_SHARE + (1 - _SCENE_SHARE) * people))
