"""Several calibrated views in, one map of the ground out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.base import (
    Fusion,
    Head,
    LocalFusion,
    Losses,
    MapHead,
    Penalised,
    Pyramid,
    SupervisedFusion,
    averaged,
    build_part,
    checked,
    penalties,
    summed,
)
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.heads.base import readout_of
from crowdtool.models.necks.chain import build_neck, stride_after, through, zoom_of
from crowdtool.readout import Settings, seen_ground
from crowdtool.readout.tiles import tiled_arrays
from crowdtool.registry import MODELS
from crowdtool.structures import GroundPeople, RigSample

Rig = tuple[list[Tensor], RigSample]  # a sample, and its views' pyramid


def _by_rig(pyramid: list[Tensor], samples: list[RigSample]) -> list[Rig]:
    levels = (level.split([len(sample.views) for sample in samples]) for level in pyramid)
    return [(list(own), sample) for sample, *own in zip(samples, *levels)]


def _mean_penalties(pyramids: Sequence[Penalised]) -> Losses:
    return averaged([pyramid.losses for pyramid in pyramids])


@MODELS.register_module()
class MultiViewEstimator(Estimator):
    """Backbone, neck, view neck, fusion onto the ground, ground neck, and head.

    Args:
        neck: works on each view. Most fusions use only the finest level of what it returns.
        image_scales: run those two on this many ever halved images, for a level from each.
        view_neck: sees all views of a sample at once, in image coordinates.
        image_head: an extra head on each view, whose loss weighs `image_weight`.
        image_only: train and run only as far as the image head, to pre-train the extractor.
        frozen_extractor: train only what follows the backbone and the neck.
        joint_patches: the head learns from a batch's patches at once, which is faster on a GPU.
            They must be of one size, and the head's loss must not use the cameras.
    """

    # The ground is predicted in squares of this many cells, which bounds the memory. They overlap
    # by the reach of the convolutions, so the result does not depend on it. A model that attends
    # or normalises across the ground predicts all of it at once.
    tile = 200

    def __init__(
        self,
        backbone: dict[str, Any],
        fusion: dict[str, Any],
        head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        view_neck: dict[str, Any] | None = None,
        ground_neck: dict[str, Any] | None = None,
        image_scales: int = 1,
        image_head: dict[str, Any] | None = None,
        image_weight: float = 1.0,
        image_only: bool = False,
        frozen_extractor: bool = False,
        joint_patches: bool = False,
        data_preprocessor: dict[str, Any] | None = None,
        bn_momentum: float | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        if image_only and not image_head:
            raise InputError("image_only needs an image_head.")
        self.image_weight, self.image_only = image_weight, image_only
        self.joint_patches = joint_patches
        self.build_extractor(backbone, neck)
        if image_scales > 1:
            self.feature_channels = [self.feature_channels[0]] * image_scales
        self.image_scales, channels = image_scales, self.feature_channels
        self.image_head: Any = image_head and build_part(Head, image_head, in_channels=channels)
        self.view_neck = build_neck(view_neck, channels)
        self.fusion_stride = stride_after(self.view_neck, self.stride)
        self.fusion = build_part(Fusion, fusion, in_channels=self.view_neck.channels)
        self.ground_neck = build_neck(ground_neck, self.fusion.channels)
        if zoom_of(self.ground_neck) != 1:
            raise InputError("A ground neck cannot enlarge the ground. Lower the data's cell_m.")
        self.head = build_part(Head, head, in_channels=self.ground_neck.channels)
        self.tiles = (
            isinstance(self.fusion, LocalFusion)
            and self.fusion.local
            and not ground_neck
            and isinstance(self.head, MapHead)
            and not any(
                isinstance(m, nn.InstanceNorm2d) for m in cast(nn.Module, self.head).modules()
            )
        )
        if image_only:
            nn.ModuleList(
                [self.view_neck, self.fusion, self.ground_neck, self.head]
            ).requires_grad_(False)
        self.frozen = [
            self.backbone,
            self.neck,
            self.image_head or nn.Identity(),
        ] * frozen_extractor
        nn.ModuleList(self.frozen).requires_grad_(False)
        self.finish(bn_momentum)

    def train(self, mode: bool = True) -> MultiViewEstimator:
        super().train(mode)
        nn.ModuleList(self.frozen).eval()
        return self

    @property
    def readout(self) -> Settings | None:
        return readout_of(self.head)

    def grid(self, sample: RigSample) -> Grid:
        return sample.ground

    def _levels(self, images: Tensor) -> Penalised:
        if self.image_scales == 1:
            return self.features(images)
        scales = [self.features(F.avg_pool2d(images, 2**n)) for n in range(self.image_scales)]
        return Penalised([pyramid[0] for pyramid in scales], _mean_penalties(scales))

    def extract(self, inputs: Tensor) -> list[Tensor]:
        if self.training:
            return self._levels(inputs)
        views = list(map(self._levels, inputs.split(1)))  # one at a time, to bound the memory
        return Penalised(map(torch.cat, zip(*views)), _mean_penalties(views))

    def loss(self, pyramid: list[Tensor], samples: list[RigSample]) -> dict[str, Tensor]:
        on_ground = self._ground_loss(_by_rig(pyramid, samples))
        return summed(self._image_loss(pyramid[0], samples), on_ground, penalties(pyramid))

    def forward(
        self, inputs: Tensor, data_samples: list[RigSample] | None = None, mode: str = "tensor"
    ) -> Any:
        """`inputs` holds every view of every sample, in order."""
        check_choice("mode", mode, ("tensor", "loss", "predict"))
        if not data_samples or not isinstance(data_samples[0], RigSample):
            raise InputError("A multi-view model needs a multi-view dataset, with its cameras.")
        pyramid = self.extract(inputs)
        if mode == "loss":
            return self.loss(pyramid, data_samples)
        if mode == "tensor":
            return [self._whole_map(*rig) for rig in _by_rig(pyramid, data_samples)]
        samples = [self.predict_rig(*rig) for rig in _by_rig(pyramid, data_samples)]
        for sample in samples:
            if sample.prediction is not None:
                sample.prediction.seen = seen_ground(sample.cameras, sample.ground)
        return samples

    def _image_loss(self, features: Tensor, samples: list[RigSample]) -> dict[str, Tensor]:
        views = [view for sample in samples for view in sample.views]
        labelled = [index for index, view in enumerate(views) if view.people is not None]
        if self.image_only and not labelled:
            raise InputError(f"{samples[0].source} has no heads in its images to pre-train on.")
        if self.frozen or not (self.image_head and labelled):
            return {}
        padded = self.padded_grid([features])
        chosen = features if len(labelled) == len(views) else features[labelled]
        losses = self.image_head.loss([chosen], padded, [views[i].people for i in labelled])
        return {f"image_{name}": self.image_weight * loss for name, loss in losses.items()}

    def _ground_loss(self, rigs: list[Rig]) -> dict[str, Tensor]:
        if self.image_only:
            return {}
        of_views, patches = [], []
        for own, sample in rigs:
            views = through(self.view_neck, own)
            people = replace(sample.labels, cameras=sample.cameras)
            of_views.append(views.losses)
            # On the whole map, people just over its edge still count; a patch takes its own only.
            parts = [
                (p, people[p.contains(people.position_m[:, :2])]) for p in sample.patches or ()
            ]
            for patch, inside in parts or [(sample.ground, people)]:
                if isinstance(self.fusion, SupervisedFusion):
                    lifted = self.fusion.supervised(list(views), self.fusion_stride, patch, inside)
                    features = through(self.ground_neck, lifted)
                else:
                    features = self._lift(views, sample, patch)
                patches.append((features, patch, inside))
        if self.joint_patches and len({patch.size for _, patch, _ in patches}) == 1:
            of_ground = [self._joint_loss(*zip(*patches))]
        else:
            of_ground = [summed(self.head.loss(x, on, [own]), x.losses) for x, on, own in patches]
        return averaged(of_ground, "ground_") | averaged(of_views, "view_")

    def _joint_loss(
        self, pyramids: Sequence[Penalised], grids: Sequence[Grid], labels: Sequence[GroundPeople]
    ) -> Losses:
        """With everyone moved onto the first patch."""
        shifts_m = (np.append(np.subtract(grids[0].origin, on.origin), 0) for on in grids)
        moved = [replace(own, position_m=own.position_m + by) for own, by in zip(labels, shifts_m)]
        joined = list(map(torch.cat, zip(*pyramids)))
        return summed(self.head.loss(joined, grids[0], moved), _mean_penalties(pyramids))

    def _lift(self, views: Pyramid, sample: RigSample, grid: Grid) -> Penalised:
        lifted = self.fusion(list(views), self.fusion_stride, sample.cameras, grid)
        return through(self.ground_neck, checked(self.fusion, lifted))

    def _whole_map(self, views: list[Tensor], sample: RigSample) -> Any:
        views = through(self.view_neck, views)
        if not self.tiles:
            return self.head(self._lift(views, sample, sample.ground))
        layers = (m for part in (self.fusion, self.head) for m in part.modules())
        reach = sum(
            m.dilation[0] * (m.kernel_size[0] // 2) for m in layers if isinstance(m, nn.Conv2d)
        )

        def maps_of(rows: slice, cols: slice) -> dict[str, Tensor]:
            size = rows.stop - rows.start, cols.stop - cols.start
            window = sample.ground.window(rows.start, cols.start, *size)
            return {"maps": self.head(self._lift(views, sample, window))[0]}

        size = sample.ground.size
        return tiled_arrays(maps_of, size, self.tile, reach, {"maps": 1}, torch.cat)["maps"]

    def predict_rig(self, views: list[Tensor], sample: RigSample) -> RigSample:
        """`views` is what `extract` gave for the sample's views."""
        if not self.image_only:
            if self.tiles:
                prediction = self.head.decode(self._whole_map(views, sample), sample.ground)
            else:
                features = self._lift(through(self.view_neck, views), sample, sample.ground)
                [prediction] = self.head.predict(features, [sample.ground])
            return replace(sample, prediction=prediction)
        found = self.image_head.predict(
            views[:1], [Grid(v.size, self.stride) for v in sample.views]
        )
        return replace(
            sample, views=[replace(v, prediction=p) for v, p in zip(sample.views, found)]
        )
