"""Transforms of multi-view samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from scipy.spatial.distance import pdist, squareform

from crowdtool.datasets.transforms.from_mmcv import build_transform
from crowdtool.geometry import Grid
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import RigSample


@TRANSFORMS.register_module()
class EachView:
    """Applies image transforms to every view, with separate random draws. Cameras follow."""

    def __init__(self, transforms: Sequence[dict[str, Any]]) -> None:
        self.transforms = [build_transform(transform) for transform in transforms]

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        views = sample.views
        for transform in self.transforms:
            views = [transform(view, rng) for view in views]
        return replace(sample, views=views)


@TRANSFORMS.register_module()
class RandomGroundPatches:
    """Picks `count` squares of `side` cells to train on; less of a map that is smaller.

    With `full`, a square reaches past a smaller map instead, so that all are of one size.
    """

    def __init__(self, side: int = 200, count: int = 3, full: bool = False) -> None:
        self.side, self.count, self.full = side, count, full

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        size = np.minimum(sample.ground.size, self.side)
        corners = rng.integers(
            np.subtract(sample.ground.size, size) + 1, size=(self.count, 2)
        ).tolist()
        size = np.maximum(size, self.side * self.full)
        return replace(sample, patches=[sample.ground.window(*c, *size.tolist()) for c in corners])


@TRANSFORMS.register_module()
class RandomOccluders:
    """3DROM's augmentation: grey, person-sized boxes stand on the ground, and show in every view.

    Up to `count` are drawn, each over `apart_m` from those before it. Labels stay as they are.
    """

    apart_m, size_m = 1.0, (0.5, 1.8)

    def __init__(self, count: int = 25) -> None:
        self.count = count

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        places_m = sample.ground.world_points_m([0.0, self.size_m[1]]).reshape(-1, 2, 3)
        posts_m = places_m[rng.integers(len(places_m), size=4 * self.count)]
        near = np.tril(squareform(pdist(posts_m[:, 0, :2])) <= self.apart_m, -1).any(1)
        posts_m, views = posts_m[~near][: self.count], []
        for view, camera in zip(sample.views, sample.cameras):
            ends_px, depths_m, seen = camera.locate(posts_m)
            shown, image = seen.any(1) & (depths_m > 0.1).all(1), view.image.copy()
            half_px = abs(camera.intrinsics[0, 0]) * self.size_m[0] / 2 / depths_m[shown].mean(1)
            widen = np.column_stack([half_px, 0 * half_px])
            boxes = np.stack([ends_px[shown].min(1) - widen, ends_px[shown].max(1) + widen], 1)
            for low, high in boxes.clip(-1, max(view.size)).astype(int).tolist():
                cv2.rectangle(image, low, high, (128, 128, 128), -1)
            views.append(replace(view, image=image))
        return replace(sample, views=views)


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


@TRANSFORMS.register_module()
class RandomCameraError:
    """Moves each camera a little, as a poor calibration does.

    A picture that is taken late shows a walker in the wrong place in the same way.

    Args:
        shift_m: the range of a rig's typical error along the ground.
    """

    def __init__(self, probability: float = 0.6, shift_m: Sequence[float] = (0.02, 0.3)) -> None:
        self.probability, self.shift_m = probability, shift_m

    def __call__(self, sample: RigSample, rng: np.random.Generator) -> RigSample:
        if rng.random() >= self.probability:
            return sample
        typical_m = np.exp(rng.uniform(*np.log(self.shift_m)))
        shifts_m = typical_m * rng.standard_normal((len(sample.views), 3)) * (1, 1, 0.2)
        shifts_m[:, :2] -= shifts_m[:, :2].mean(0)  # no model could see an error that all share
        views = [
            replace(view, camera=camera.in_world(np.eye(3), shift_m))
            for view, camera, shift_m in zip(sample.views, sample.cameras, shifts_m)
        ]
        return replace(sample, views=views)
