"""What estimators share."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModel

from crowdtool.geometry import Grid
from crowdtool.models.base import Backbone, HasMeaning, Penalised, build_part, check_stride, checked
from crowdtool.models.necks.chain import build_neck, stride_after, through
from crowdtool.readout import Settings
from crowdtool.registry import MODELS


class Estimator(BaseModel):
    """A model of named parts. Each is told the widths of its input, so no config repeats them."""

    stride: int  # pixels per cell of the finest features that `extract` returns
    feature_channels: Sequence[int]

    def __init__(self, data_preprocessor: dict[str, Any] | None) -> None:
        super().__init__(MODELS.build(data_preprocessor or {"type": "ImagePreprocessor"}))

    def build_extractor(self, backbone: dict[str, Any], neck: dict[str, Any] | None) -> None:
        self.backbone = build_part(Backbone, backbone)
        self.neck = build_neck(neck, self.backbone.channels)
        self.stride = stride_after(self.neck, self.backbone.strides[0])
        self.feature_channels = self.neck.channels

    def features(self, images: torch.Tensor) -> Penalised:
        """One pass through the backbone and the neck."""
        pyramid = through(self.neck, checked(self.backbone, self.backbone(images)))
        check_stride(
            f"backbone {type(self.backbone).__name__} and its neck", self.stride, images, pyramid[0]
        )
        return pyramid

    @property
    def readout(self) -> Settings | None:
        """How `crowdtool.readout` reads the head's arrays, or None if the model decodes itself."""
        return None

    def padded_grid(self, pyramid: Sequence[torch.Tensor]) -> Grid:
        rows, cols = pyramid[0].shape[2:]
        return Grid((rows * self.stride, cols * self.stride), self.stride)

    def finish(self, bn_momentum: float | None) -> None:
        """Call once the parts are built.

        `bn_momentum` replaces that of every batch norm. A total sums thousands of cells, so noise
        in the running statistics shifts it; small batches need them averaged over more steps.
        """
        for module in self.modules():
            if bn_momentum is not None and isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = bn_momentum
        torch.nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)
        torch.nn.utils.convert_conv3d_weight_memory_format(self, torch.channels_last_3d)

    @property
    def meaning(self) -> dict[str, Any]:
        """Settings that change what the same weights mean. Checkpoints record them."""
        return {
            f"{name}.{setting}": value
            for name, part in self.named_modules()
            if name and isinstance(part, HasMeaning)
            for setting, value in part.meaning.items()
        }
