"""Each fusion with backward, against the same layers on plain `grid_sample`. Memory is of tensors.

Five views of 90 x 160 cells go to 160 x 160 cells of ground, at 128 channels.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from timing import seconds

from crowdtool.evaluation.cost import PeakMemory
from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import fold
from crowdtool.registry import MODELS

GROUND, WIDTH = Grid((32, 32), 0.2, (-16, -16), "m"), 128
CAMERAS = [
    Camera.looking_at(np.array([30 * np.cos(k), 30 * np.sin(k), 15]), np.zeros(3), 40, (720, 1280))
    for k in range(5)
]
FUSIONS = {
    "Baseline, MVOT": dict(type="GroundProjection", channels=32),
    "CVCS": dict(type="CameraSelection", channels=32),
    "MVDet": dict(type="StackedViews", views=5, channels=32),
    "3DROM": dict(type="StackedViews", views=5, channels=32, heights_m=(0, 0.3, 0.6)),
    "SHOT": dict(type="StackedHomographies", views=5, channels=32, width=32),
    "MVDeTr": dict(type="ShadowTransformer", views=5, channels=32, layers=1, heads=2, hidden=64),
    "SVCW": dict(type="ViewContribution", widths=(16,), weigh_widths=(8,)),
    "EarlyBird": dict(type="VoxelFusion", views=5, heights_m=(0,), compress=(32, 32)),
    "TrackTacular, any views": dict(
        type="VoxelFusion", heights_m=(0, 0.5, 1, 1.5), compress=(32, 32)
    ),
    "MVMS": dict(type="ScaleSelection", views=5),
    "CountFormer": dict(type="VolumeTransformer", widths=[16], layers=[1], points=[2], levels=4),
}


def step(fusion, views):
    fusion([views], 8, CAMERAS, GROUND)[0].square().mean().backward()
    views.grad = None


def at_once(term, *per_view):
    return term(*per_view)


def sampled_once(self, views, *place):
    """SVCW's direct form, which weights the samples that it has."""
    lifted, seen = self.sampler(views, *place, "stack")
    maps = self.decoder(lifted := fold(lifted))
    weights = self.weigh(maps / self.peak).masked_fill(~seen.movedim(3, 1), -1e4).softmax(0)
    return [(lifted * weights).sum(0, keepdim=True)]


def measured(run):
    time_s = seconds(run, 0.5)
    with PeakMemory() as memory:
        run()
    return np.array([time_s, memory.peak_bytes])


if __name__ == "__main__":
    views = torch.randn(5, 90, 160, WIDTH).permute(0, 3, 1, 2).requires_grad_()
    for name, config in FUSIONS.items():
        fusion = MODELS.build(config | {"in_channels": [WIDTH]})
        torch.nn.utils.convert_conv2d_weight_memory_format(fusion, torch.channels_last)
        ours = measured(run := partial(step, fusion, views))
        with (
            patch("crowdtool.ops.projection.choose_backend", return_value="reference"),
            patch("crowdtool.models.fusion.sampler.sum_over_views", at_once),
            patch("crowdtool.models.fusion.deformable.sum_over_views", at_once),
            patch.object(MODELS.get("ViewContribution"), "_fuse", sampled_once),
        ):
            slower, larger = measured(run) / ours
        print(
            f"{name}: {1e3 * ours[0]:.0f} ms, {ours[1] / 1e6:.0f} MB; "
            f"plain {slower:.1f}x the time, {larger:.1f}x the memory",
            flush=True,
        )
