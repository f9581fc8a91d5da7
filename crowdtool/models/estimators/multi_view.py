"""Several calibrated views in, one map of the ground out."""

from dataclasses import replace
from itertools import product
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.fusion.sampler import GroundSampler
from crowdtool.models.necks.chain import penalties
from crowdtool.registry import MODELS
from crowdtool.structures import RigSample

Rig = tuple[list[Tensor], RigSample]  # a sample, and its views' pyramid


def _by_rig(pyramid: list[Tensor], samples: list[RigSample]) -> list[Rig]:
    levels = (level.split([len(sample.views) for sample in samples]) for level in pyramid)
    return [(list(own), sample) for sample, *own in zip(samples, *levels)]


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
        tile: the ground is predicted in squares of this many cells, which bounds the memory.
            They overlap by the reach of the convolutions, so the result does not depend on it.
            A model that attends or normalises across the ground predicts all of it at once.
    """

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
        tile: int = 200,
        data_preprocessor: dict[str, Any] | None = None,
        bn_momentum: float | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        if image_only and not image_head:
            raise InputError("image_only needs an image_head.")
        self.image_weight, self.image_only, self.tile = image_weight, image_only, tile
        self.backbone = MODELS.build(backbone)
        self.neck = self.build(neck, self.backbone.channels) or nn.Identity()
        self.stride = self.backbone.strides[0] // getattr(self.neck, "zoom", 1)
        channels = getattr(self.neck, "channels", self.backbone.channels)
        self.feature_channels = channels = (
            channels[:1] * image_scales if image_scales > 1 else channels
        )
        self.image_scales = image_scales
        self.image_head = self.build(image_head, channels)
        self.view_neck = self.build(view_neck, channels) or nn.Identity()
        self.fusion = self.build(fusion, getattr(self.view_neck, "channels", channels))
        self.ground_neck = self.build(ground_neck, self.fusion.channels) or nn.Identity()
        self.head = self.build(head, getattr(self.ground_neck, "channels", self.fusion.channels))
        self.tiles = (
            getattr(self.fusion, "local", False)
            and not ground_neck
            and hasattr(self.head, "decode")
            and not any(isinstance(m, nn.InstanceNorm2d) for m in self.head.modules())
        )
        self.chest = GroundSampler([1.2])  # ground is seen where a camera has this height in frame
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

    def train(self, mode: bool = True) -> "MultiViewEstimator":
        super().train(mode)
        nn.ModuleList(self.frozen).eval()
        return self

    def grid(self, sample: RigSample) -> Grid:
        return sample.ground

    def _levels(self, images: Tensor) -> list[Tensor]:
        if self.image_scales == 1:
            return self.neck(self.backbone(images))
        scaled = (F.avg_pool2d(images, 2**n) for n in range(self.image_scales))
        return [self.neck(self.backbone(smaller))[0] for smaller in scaled]

    def extract(self, inputs: Tensor) -> list[Tensor]:
        if self.training:
            return self._levels(inputs)
        # One view at a time, so that memory stays level.
        return [torch.cat(level) for level in zip(*map(self._levels, inputs.split(1)))]

    def loss(self, pyramid: list[Tensor], samples: list[RigSample]) -> dict[str, Tensor]:
        on_ground = self._ground_loss(_by_rig(pyramid, samples))
        return self._image_loss(pyramid[0], samples) | on_ground | penalties(pyramid)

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
        run = self.predict_rig if mode == "predict" else self._whole_map
        return [run(views, sample) for views, sample in _by_rig(pyramid, data_samples)]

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
        losses = []
        for views, sample in rigs:
            views, people = self.view_neck(views), replace(sample.labels, cameras=sample.cameras)
            # On the whole map, people just over its edge still count; a patch takes its own only.
            parts = [
                (p, people[p.contains(people.position_m[:, :2])]) for p in sample.patches or ()
            ]
            for patch, inside in parts or [(sample.ground, people)]:
                if hasattr(self.fusion, "supervised"):
                    lifted = self.fusion.supervised(views, self.stride, patch, inside)
                else:
                    lifted = self.fusion(views, self.stride, sample.cameras, patch)
                features = self.ground_neck(lifted)
                own = penalties(lifted) | penalties(features)
                losses.append(self.head.loss(features, patch, [inside]) | own)
        return {f"ground_{k}": torch.stack([part[k] for part in losses]).mean() for k in losses[0]}

    def _lift(self, views: list[Tensor], sample: RigSample, grid: Grid) -> list[Tensor]:
        return self.ground_neck(self.fusion(views, self.stride, sample.cameras, grid))

    def _whole_map(self, views: list[Tensor], sample: RigSample) -> Any:
        if not self.tiles:
            return self.head(self._lift(self.view_neck(views), sample, sample.ground))
        layers = (m for part in (self.fusion, self.head) for m in part.modules())
        reach = sum(
            m.dilation[0] * (m.kernel_size[0] // 2) for m in layers if isinstance(m, nn.Conv2d)
        )
        (rows, cols), tile, views = sample.ground.size, self.tile, self.view_neck(views)
        whole = None
        for row, col in product(range(0, rows, tile), range(0, cols, tile)):
            top, left = max(row - reach, 0), max(col - reach, 0)
            bottom, right = min(row + tile + reach, rows), min(col + tile + reach, cols)
            window = sample.ground.window(top, left, bottom - top, right - left)
            part = self.head(self._lift(views, sample, window))[0]
            whole = part.new_empty(*part.shape[:-2], rows, cols) if whole is None else whole
            own = part[..., row - top :, col - left :]
            whole[..., row : row + tile, col : col + tile] = own[..., :tile, :tile]
        assert whole is not None
        return whole

    def predict_rig(self, views: list[Tensor], sample: RigSample) -> RigSample:
        """`views` is what `extract` gave for the sample's views."""
        if not self.image_only:
            if self.tiles:
                prediction = self.head.decode(self._whole_map(views, sample), sample.ground)
            else:
                features = self._lift(self.view_neck(views), sample, sample.ground)
                [prediction] = self.head.predict(features, [sample.ground])
            _, in_frame = self.chest.locate(sample.cameras, sample.ground, views[0].device)
            prediction.seen = in_frame[..., 0].any(0).cpu().numpy()
            return replace(sample, prediction=prediction)
        found = self.image_head.predict(
            views[:1], [Grid(v.size, self.stride) for v in sample.views]
        )
        return replace(
            sample, views=[replace(v, prediction=p) for v, p in zip(sample.views, found)]
        )
