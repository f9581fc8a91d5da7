"""One picture for a sample of either kind."""

import numpy as np

from crowdtool.structures import Prediction, RigSample, Sample
from crowdtool.visualization.ground import draw_rig
from crowdtool.visualization.overlays import describe, draw_heat, draw_image, with_caption


def draw_result(sample: Sample, pairs: np.ndarray | None = None) -> np.ndarray:
    """The labels and the prediction. `pairs` (K, 2) match true to predicted ground positions."""
    if isinstance(sample, RigSample):
        return draw_rig(sample, sample.prediction, "Predicted", pairs)
    return draw_image(sample)


def draw_target(sample: Sample, target: Prediction) -> np.ndarray:
    """The labels beside the map that they become."""
    if isinstance(sample, RigSample):
        return draw_rig(sample, target, "Target", None)
    assert target.heat is not None
    heat = draw_heat(sample.image, target.heat, target.cell)
    caption = f"Target: {describe(target.count, target.volume_l)}"
    return np.hstack([draw_image(sample), with_caption(heat, caption)])
