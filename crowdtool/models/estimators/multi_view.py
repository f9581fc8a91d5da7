"""Several calibrated views in, one map of the ground out."""

from dataclasses import replace
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.necks.ground_projection import GroundSampler
from crowdtool.registry import MODELS
from crowdtool.structures import RigSample


def _by_rig(features: Tensor, samples: list[RigSample]) -> list[tuple[Tensor, RigSample]]:
    return list(zip(features.split([len(sample.views) for sample in samples]), samples))


@MODELS.register_module()
class MultiViewEstimator(Estimator):
    """Backbone, neck, view neck, fusion onto the ground, and head.

    Args:
        neck: turns the backbone's pyramid into one map; without it the finest level is used.
        view_neck: sees all views of a sample at once, in image coordinates.
        image_head: an extra head on each view, whose loss weighs `image_weight`.
        image_only: train and run only as far as the image head, to pre-train the extractor.
        frozen_extractor: train only what follows the backbone and the neck.
        tile: the ground is predicted in squares of this many cells, which bounds the memory.
            They overlap by the reach of the convolutions, so the result does not depend on it.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        fusion: dict[str, Any],
        head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        view_neck: dict[str, Any] | None = None,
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
        self.stride = self.backbone.strides[0]
        self.neck = self.build(neck, self.backbone.channels) or nn.Identity()
        self.feature_channels = channels = getattr(self.neck, "channels", self.backbone.channels)
        self.image_head = self.build(image_head, channels)
        self.view_neck = self.build(view_neck, channels) or nn.Identity()
        self.fusion = self.build(fusion, getattr(self.view_neck, "channels", channels))
        self.head = self.build(head, self.fusion.channels)
        self.chest = GroundSampler([1.2])  # ground is seen where a camera has this height in frame
        if image_only:
            nn.ModuleList([self.view_neck, self.fusion, self.head]).requires_grad_(False)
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

    def extract(self, inputs: Tensor) -> list[Tensor]:
        # One view at a time unless batch statistics are needed, so that memory stays level.
        batches = [inputs] if self.training else inputs.split(1)
        return [torch.cat([self.neck(self.backbone(batch))[0] for batch in batches])]

    def loss(self, pyramid: list[Tensor], samples: list[RigSample]) -> dict[str, Tensor]:
        return self._image_loss(pyramid[0], samples) | self._ground_loss(
            _by_rig(pyramid[0], samples)
        )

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
        run = self._predict if mode == "predict" else self._whole_map
        return [run(views, sample) for views, sample in _by_rig(pyramid[0], data_samples)]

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

    def _ground_loss(self, rigs: list[tuple[Tensor, RigSample]]) -> dict[str, Tensor]:
        if self.image_only:
            return {}
        losses = []
        for views, sample in rigs:
            views, people = self.view_neck(views), sample.labels
            # On the whole map, people just over its edge still count; a patch takes its own only.
            parts = [
                (p, people[p.contains(people.position_m[:, :2])]) for p in sample.patches or ()
            ]
            for patch, inside in parts or [(sample.ground, people)]:
                lifted = self.fusion(views, self.stride, sample.cameras, patch)
                losses.append(self.head.loss([lifted], patch, [inside]))
        return {f"ground_{k}": torch.stack([part[k] for part in losses]).mean() for k in losses[0]}

    def _whole_map(self, views: Tensor, sample: RigSample) -> Tensor:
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
            part = self.head([self.fusion(views, self.stride, sample.cameras, window)])[0]
            whole = part.new_empty(*part.shape[:-2], rows, cols) if whole is None else whole
            own = part[..., row - top :, col - left :]
            whole[..., row : row + tile, col : col + tile] = own[..., :tile, :tile]
        assert whole is not None
        return whole

    def _predict(self, views: Tensor, sample: RigSample) -> RigSample:
        if not self.image_only:
            prediction = self.head.decode(self._whole_map(views, sample), sample.ground)
            _, in_frame = self.chest.locate(sample.cameras, sample.ground, views.device)
            prediction.seen = in_frame[..., 0].any(0).cpu().numpy()
            return replace(sample, prediction=prediction)
        found = self.image_head.predict([views], [Grid(v.size, self.stride) for v in sample.views])
        return replace(
            sample, views=[replace(v, prediction=p) for v, p in zip(sample.views, found)]
        )
