"""The people of a simulated frame, cut out for Gauge to learn their size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdtool.datasets.transforms.from_mmcv import build_transform
from crowdtool.errors import InputError
from crowdtool.readout.bodies import cut_people, encode_sizes, frame_people
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import BodyCrops, CrowdSample


@TRANSFORMS.register_module()
class CutBodies:
    """Adds `crops` of up to `most` people to the labels. Put it first, while the frame is whole.

    Heads, apparent sizes and the camera are all a little off, as they are in use.

    Args:
        camera_share: how often the crops are cut with the camera known.
        transforms: of colour and quality, which all the crops of a frame undergo together.
    """

    def __init__(
        self, most: int = 24, camera_share: float = 0.55, transforms: Sequence[dict[str, Any]] = ()
    ) -> None:
        self.most, self.camera_share = most, camera_share
        self.transforms = [build_transform(transform) for transform in transforms]

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if sample.labels.height_m is None or sample.camera is None:
            raise InputError(
                "CutBodies needs people's sizes: give simulated data, with sizes=True."
            )
        rows = rng.permutation(np.flatnonzero(sample.labels.head_visible))[: self.most]
        if not (count := len(rows)):
            return sample
        people: Any = sample.labels[rows]
        px_per_m, height_m, noise = people.px_per_m, people.height_m, rng.standard_normal
        head_px = people.head_px + noise((count, 2)) * (0.6 + 0.025 * px_per_m[:, None])
        down = (people.below_px - people.head_px) / px_per_m[:, None] + 0.05 * noise((count, 2))
        # A person's apparent size is partly read off their neighbours. It never tells the scale.
        seeming_m = height_m.mean() * (height_m / height_m.mean()) ** rng.random(count)
        stature_px = px_per_m * seeming_m * np.exp(0.12 * noise() + 0.1 * noise(count))
        camera = None
        if rng.random() < self.camera_share:
            camera = sample.camera.in_world(np.eye(3), (0, 0, 0.03 * noise()))
        framing = frame_people(head_px, stature_px, down, camera)
        if rng.random() < 0.5:
            framing = framing._replace(axes=framing.axes * (-1, 1))
        images = cut_people(sample.image, head_px, framing.axes)
        strip = CrowdSample(images.reshape(-1, *images.shape[2:]))
        for transform in self.transforms:
            strip = transform(strip, rng)
        above_rad = np.arcsin(-sample.camera.rays((people.head_px + people.foot_px) / 2)[:, 2])
        truth = encode_sizes(framing, people.body_volume_l, height_m, px_per_m, people.foot_px)
        crops = BodyCrops(strip.image.reshape(images.shape), framing.cues, truth, above_rad)
        return replace(sample, people=replace(sample.labels, crops=crops))
