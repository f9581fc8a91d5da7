"""Backbone, neck and head on single images."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.necks.chain import penalties
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, Prediction


@MODELS.register_module()
class ImageEstimator(Estimator):
    """
    Args:
        tile: predict on squares of this many pixels, each on its own, for a model whose attention
            must see what it saw in training, or that would not fit in memory.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        tile: int | None = None,
        data_preprocessor: dict[str, Any] | None = None,
        bn_momentum: float | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        self.backbone = MODELS.build(backbone)
        self.neck = self.build(neck or {"type": "Chain"}, self.backbone.channels)
        self.stride = self.backbone.strides[0] // getattr(self.neck, "zoom", 1)
        self.feature_channels, self.tile = self.neck.channels, tile
        if tile is not None and tile % (multiple := self.data_preprocessor.pad_multiple):
            raise InputError(f"tile is {tile}: use a multiple of pad_multiple, {multiple}.")
        self.head = self.build(head, self.feature_channels)
        self.finish(bn_momentum)

    def grid(self, sample: CrowdSample) -> Grid:
        """The grid of the features that the head receives."""
        return Grid(sample.size, self.stride)

    def extract(self, inputs: Tensor) -> list[Tensor]:
        return self.neck(self.backbone(inputs))

    def loss(self, pyramid: list[Tensor], samples: list[CrowdSample]) -> dict[str, Tensor]:
        labels = [sample.labels for sample in samples]
        return self.head.loss(pyramid, self.padded_grid(pyramid), labels) | penalties(pyramid)

    def _predict_tiles(self, image: Tensor, sample: CrowdSample, tile: int) -> Prediction:
        (height, width), multiple = sample.size, self.data_preprocessor.pad_multiple
        rows = []
        for top in range(0, height, tile):
            lefts, tall = range(0, width, tile), min(tile, height - top)
            grids = [Grid((tall, min(tile, width - x)), self.stride, (x, top)) for x in lefts]
            crops = [image[:, top : top + tile, left : left + tile] for left in lefts]
            # Whole tiles go through together; where they may be cut short, they are large.
            batches = (
                [(crops, grids)] if tile == multiple else [([c], [g]) for c, g in zip(crops, grids)]
            )
            rows.append(
                [p for c, g in batches for p in self.head.predict(self.extract(torch.stack(c)), g)]
            )
        return join_tiles(rows)

    def forward(
        self, inputs: Tensor, data_samples: list[CrowdSample] | None = None, mode: str = "tensor"
    ) -> Any:
        check_choice("mode", mode, ("tensor", "loss", "predict"))
        samples = data_samples or []
        if mode != "predict":
            pyramid = self.extract(inputs)
            return self.loss(pyramid, samples) if mode == "loss" else self.head(pyramid)
        if self.tile:
            found = [self._predict_tiles(x, s, self.tile) for x, s in zip(inputs, samples)]
        else:
            found = self.head.predict(self.extract(inputs), [self.grid(s) for s in samples])
        return [replace(sample, prediction=p) for sample, p in zip(samples, found)]


def join_tiles(rows: list[list[Prediction]]) -> Prediction:
    """Intervals are added, as if the tiles' errors all went the same way."""
    tiles, whole = [tile for row in rows for tile in row], replace(rows[0][0])
    for name in whole.columns:
        setattr(whole, name, np.concatenate([getattr(tile, name) for tile in tiles]))
    for name in ("count", "volume_l", "count_interval", "volume_interval_l"):
        if getattr(whole, name) is not None:
            setattr(whole, name, np.sum([getattr(tile, name) for tile in tiles], 0).tolist())
    for name in ("density", "volume_density", "doubts"):
        if getattr(whole, name) is not None:
            setattr(whole, name, np.block([[getattr(tile, name) for tile in row] for row in rows]))
    return whole
