"""Backbone, neck and head on single images."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.base import Head, build_part, penalties, summed
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.heads.base import readout_of
from crowdtool.readout import Arrays, Settings
from crowdtool.readout.images import is_gauges
from crowdtool.readout.tiles import join_tiles, tiles
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, Prediction


@MODELS.register_module()
class ImageEstimator(Estimator):
    """A model of single images: a backbone, a neck and a head.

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
        self.build_extractor(backbone, neck)
        self.tile = tile
        if tile is not None and tile % (multiple := self.data_preprocessor.pad_multiple):
            raise InputError(f"tile is {tile}: use a multiple of pad_multiple, {multiple}.")
        self.head = build_part(Head, head, in_channels=self.feature_channels)
        self.finish(bn_momentum)

    def grid(self, sample: CrowdSample) -> Grid:
        """The grid of the features that the head receives."""
        return Grid(sample.size, self.stride)

    def extract(self, inputs: Tensor) -> list[Tensor]:
        return self.features(inputs)

    def loss(self, pyramid: list[Tensor], samples: list[CrowdSample]) -> dict[str, Tensor]:
        labels = [sample.labels for sample in samples]
        return summed(
            self.head.loss(pyramid, self.padded_grid(pyramid), labels), penalties(pyramid)
        )

    @property
    def readout(self) -> Settings | None:
        readout = readout_of(self.head)
        if readout is None or self.tile is None or is_gauges(readout):
            return readout
        return {**readout, "tile": self.tile}

    def arrays(self, inputs: Tensor, size_px: tuple[int, int]) -> dict[str, Tensor]:
        """What `readout` reads, for one padded image that was `size_px` before its padding."""
        rows, cols = ((side + self.stride - 1) // self.stride for side in size_px)
        return self.head.arrays(self.head.each(self.extract(inputs))[0], (rows, cols))

    @torch.no_grad()
    def run(self, image: np.ndarray) -> Arrays:
        """`arrays` of (H, W, 3) RGB bytes, as ONNX Runtime gives them for the exported model."""
        inputs = self.data_preprocessor([sample := CrowdSample(image)])["inputs"]
        return {name: x.cpu().numpy() for name, x in self.arrays(inputs, sample.size).items()}

    def _predict_tiles(self, image: Tensor, sample: CrowdSample, side: int) -> Prediction:
        found = []
        for row in tiles(sample.size, side):
            grids = [tile.grid(self.stride) for tile in row]
            # A tile at the edge keeps the image's padding.
            crops = [image[:, y.start :, x.start :][:, :side, :side] for (y, x), _ in row]
            # Whole tiles go through together; where they may be cut short, they are large.
            whole = side == self.data_preprocessor.pad_multiple
            batches = [(crops, grids)] if whole else [([c], [g]) for c, g in zip(crops, grids)]
            found.append(
                [p for c, g in batches for p in self.head.predict(self.extract(torch.stack(c)), g)]
            )
        return join_tiles(found)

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
