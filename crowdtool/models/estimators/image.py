"""Backbone, neck and head on single images."""

from dataclasses import replace
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample


@MODELS.register_module()
class ImageEstimator(BaseModel):
    """Each part is told the widths of the one before it, so a config never repeats them.

    `bn_momentum` replaces that of every batch norm. A total sums thousands of cells, so noise in
    the running statistics shifts it; small batches need them averaged over more steps.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        head: dict[str, Any],
        data_preprocessor: dict[str, Any] | None = None,
        bn_momentum: float | None = None,
    ) -> None:
        super().__init__(MODELS.build(data_preprocessor or {"type": "ImagePreprocessor"}))
        self.backbone = MODELS.build(backbone)
        self.neck = MODELS.build(neck, default_args={"in_channels": self.backbone.channels})
        self.head = MODELS.build(head, default_args={"in_channels": self.neck.channels})
        for module in self.modules():
            if bn_momentum is not None and isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = bn_momentum
        torch.nn.Module.to(self, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def grid(self, size: tuple[int, int]) -> Grid:
        """The grid of the finest features, for an image of (height, width)."""
        return Grid(size, self.backbone.strides[0])

    def forward(
        self, inputs: Tensor, data_samples: list[CrowdSample] | None = None, mode: str = "tensor"
    ) -> Any:
        check_choice("mode", mode, ("tensor", "loss", "predict"))
        pyramid, samples = self.neck(self.backbone(inputs)), data_samples or []
        if mode == "loss":
            return self.head.loss(pyramid, self.grid((inputs.shape[2], inputs.shape[3])), samples)
        if mode == "predict":
            found = self.head.predict(pyramid, [self.grid(sample.size) for sample in samples])
            return [replace(sample, prediction=p) for sample, p in zip(samples, found)]
        return self.head(pyramid)
