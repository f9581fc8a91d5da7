"""A rig's views as its model wants them, and encoded once to be read in several ways."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from crowdtool.geometry import Grid
from crowdtool.structures import CrowdSample, Prediction, RigSample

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


class EncodedViews:
    """Views that have been through a multi-view model's backbone, each named by its `source`."""

    def __init__(self, model: Any, views: Sequence[CrowdSample]) -> None:
        self.model, self.views = model, {view.source: view for view in views}
        self.pyramid = model.extract(model.data_preprocessor(views)["inputs"]) if views else []

    def _features(self, names: Sequence[str]) -> list[Any]:
        rows = [list(self.views).index(name) for name in names]
        whole = rows == list(range(len(self.views)))
        return self.pyramid if whole else [level[rows] for level in self.pyramid]

    def in_view(self, name: str) -> Prediction:
        """From the model's head for single views, if it has one."""
        grid = Grid(self.views[name].size, self.model.stride)
        return self.model.image_head.predict(self._features([name])[:1], [grid])[0]

    def on_ground(self, names: Sequence[str], ground: Grid) -> Prediction:
        sample = RigSample([self.views[name] for name in names], ground)
        return self.model.predict_rig(self._features(names), sample).prediction
