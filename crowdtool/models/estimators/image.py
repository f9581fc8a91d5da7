"""Backbone, neck and head on single images."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.estimators.base import Estimator
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample


@MODELS.register_module()
class ImageEstimator(Estimator):
    def __init__(
        self,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        head: dict[str, Any],
        data_preprocessor: dict[str, Any] | None = None,
        bn_momentum: float | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        self.backbone = MODELS.build(backbone)
        self.neck = self.build(neck, self.backbone.channels)
        self.stride, self.feature_channels = self.backbone.strides[0], self.neck.channels
        self.head = self.build(head, self.feature_channels)
        self.finish(bn_momentum)

    def grid(self, sample: CrowdSample) -> Grid:
        """The grid of the features that the head receives."""
        return Grid(sample.size, self.stride)

    def extract(self, inputs: Tensor) -> list[Tensor]:
        return self.neck(self.backbone(inputs))

    def loss(self, pyramid: list[Tensor], samples: list[CrowdSample]) -> dict[str, Tensor]:
        return self.head.loss(pyramid, self.padded_grid(pyramid), [s.labels for s in samples])

    def forward(
        self, inputs: Tensor, data_samples: list[CrowdSample] | None = None, mode: str = "tensor"
    ) -> Any:
        check_choice("mode", mode, ("tensor", "loss", "predict"))
        pyramid, samples = self.extract(inputs), data_samples or []
        if mode == "loss":
            return self.loss(pyramid, samples)
        if mode == "predict":
            found = self.head.predict(pyramid, [self.grid(sample) for sample in samples])
            return [replace(sample, prediction=p) for sample, p in zip(samples, found)]
        return self.head(pyramid)
