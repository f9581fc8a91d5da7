"""A rig's views at the scale, and with the square pixels, that a multi-view model has learnt."""

from dataclasses import replace

import cv2
import numpy as np

from crowdtool.structures import CrowdSample, RigSample

RIG_PX_PER_M = 70  # a rig's views are shrunk to about this on the ground that they watch
SQUARE_WITHIN = 0.02  # of each other, a camera's two focal lengths describe square pixels


def _square_pixels(view: CrowdSample, wide: float) -> CrowdSample:
    """The model has only seen people in their true shape. `wide` is a pixel's width / height."""
    if abs(wide - 1) <= SQUARE_WITHIN:
        return view
    # The coarser axis is stretched, so that no detail is lost.
    size = np.round(np.multiply(view.size[::-1], (max(wide, 1), max(1 / wide, 1)))).astype(int)
    return view.moved(cv2.resize(view.image, size.tolist()), size / view.size[::-1], np.zeros(2))


def fitted_view(view: CrowdSample, spots_m: np.ndarray, scale: float | None = None) -> CrowdSample:
    """With square pixels, and at `scale` or else no finer than is useful at (..., 3) `spots_m`."""
    assert view.camera is not None
    _, depth_m, seen = view.camera.locate(spots_m)
    fx, fy = np.abs(view.camera.intrinsics.diagonal()[:2])
    px_per_m = max(fx, fy) / np.median(depth_m[seen]) if seen.any() else RIG_PX_PER_M
    return _square_pixels(view, fy / fx).resized(scale or min(1, RIG_PX_PER_M / px_per_m))


def fitted_rig(sample: RigSample, scale: float | None = None) -> RigSample:
    """With every view fitted to the whole ground."""
    ground = sample.ground
    level_m = float(np.mean(ground.elevation_m))
    coarse = replace(ground, cell=max(ground.extent) / 40, elevation_m=level_m)
    spots_m = coarse.world_points_m([1.0])
    return replace(sample, views=[fitted_view(view, spots_m, scale) for view in sample.views])
