"""Transforms of multi-view samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdtool.geometry import Grid
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import RigSample


@TRANSFORMS.register_module()
class EachView:
    """Applies image transforms to every view, with separate random draws. Cameras follow."""

    def __init__(self, transforms: Sequence[dict[str, Any]]) -> None:
        self.transforms = [TRANSFORMS.build(transform) for transform in transforms]

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        views = sample.views
        for transform in self.transforms:
            views = [transform(view, rng) for view in views]
        return replace(sample, views=views)


@TRANSFORMS.register_module()
class RandomGroundPatches:
    """Picks `count` squares of `side` cells to train on; less of a map that is smaller."""

    def __init__(self, side: int = 200, count: int = 3) -> None:
        self.side, self.count = side, count

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        size = np.minimum(sample.ground.size, self.side)
        corners = rng.integers(
            np.subtract(sample.ground.size, size) + 1, size=(self.count, 2)
        ).tolist()
        return replace(sample, patches=[sample.ground.window(*c, *size.tolist()) for c in corners])


@TRANSFORMS.register_module()
class RandomGroundFlip:
    """Mirrors the world along x and y and swaps them, at random; the images stay as they are.

    With a fixed rig, this stops the ground network from learning where the cameras stand.
    Put it before `RandomGroundPatches`.
    """

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        ground, (sign_x, sign_y), swap = sample.ground, rng.choice([-1, 1], 2), rng.random() < 0.5
        axes = np.diag([sign_x, sign_y, 1])[:, [1, 0, 2] if swap else [0, 1, 2]]
        extent = np.multiply(ground.size, ground.cell)
        centre_m = np.array([*(ground.origin + extent[::-1] / 2), 0])
        elevation_m = ground.elevation_m
        if isinstance(elevation_m, np.ndarray):
            elevation_m = elevation_m[::sign_y, ::sign_x].transpose((1, 0) if swap else (0, 1))
        height_m, width_m = (extent[::-1] if swap else extent).tolist()
        views = [
            replace(v, camera=c.in_world(axes, centre_m))
            for v, c in zip(sample.views, sample.cameras)
        ]
        return replace(
            sample,
            views=views,
            ground=Grid(
                (height_m, width_m), ground.cell, (-width_m / 2, -height_m / 2), "m", elevation_m
            ),
            people=replace(sample.labels, position_m=(sample.labels.position_m - centre_m) @ axes),
        )
