"""Gauge for single images: one network finds people, and a second measures each of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.errors import InputError
from crowdtool.models.base import Losses, summed
from crowdtool.models.estimators.image import ImageEstimator
from crowdtool.readout import Arrays
from crowdtool.readout.bodies import BODY_ARRAYS
from crowdtool.readout.people import Blocks, weigh_people
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample


@MODELS.register_module()
class PeopleEstimator(ImageEstimator):
    """An `ImageEstimator` with a `PeopleHead`, and a `BodyReader` as `bodies`.

    It uses a sample's camera if there is one. A benchmark scores the volume by ANTHROPOS-V's rule,
    whereas `crowdtool predict` weighs the people whom it counts.
    """

    def __init__(self, bodies: dict[str, Any], **parts: Any) -> None:
        super().__init__(**parts)
        if self.tile is not None:
            raise InputError("PeopleEstimator takes no tile: `predict` chooses its tiles.")
        self.bodies = MODELS.build(bodies)
        self.finish(None)

    def loss(self, pyramid: list[Tensor], samples: list[CrowdSample]) -> Losses:
        crowds = [crops for sample in samples if (crops := sample.labels.crops) is not None]
        sizes = self.bodies.loss(crowds, self.data_preprocessor.normalise)
        return summed(super().loss(pyramid, samples), sizes)

    def body_arrays(self, crops: Tensor, cues: Tensor) -> dict[str, Tensor]:
        """What `readout.bodies.measure_people` reads, from one crowd's (N, H, W, 3) bytes."""
        inputs = self.data_preprocessor.normalise(crops.float())
        found = self.bodies(inputs, cues, torch.ones_like(cues[:, :1]).T)
        return {name: found[name] for name in BODY_ARRAYS}

    @torch.no_grad()
    def run_bodies(self, crops: np.ndarray, cues: np.ndarray) -> Arrays:
        """`body_arrays`, as ONNX Runtime gives them for the exported model."""
        inputs = (torch.from_numpy(x).to(self.data_preprocessor.device) for x in (crops, cues))
        return {name: x.cpu().numpy() for name, x in self.body_arrays(*inputs).items()}

    def forward(
        self, inputs: Tensor, data_samples: list[CrowdSample] | None = None, mode: str = "tensor"
    ) -> Any:
        if mode != "predict":
            return super().forward(inputs, data_samples, mode)
        predicted, margin = [], float(self.head.margins[3])
        for sample, output in zip(data_samples or [], self.head.each(self.extract(inputs))):
            grid = self.grid(sample)
            found, coarse = (
                self.head.read(output, grid),
                Blocks.on(grid, output[1].numpy(force=True)),
            )
            found = weigh_people(
                found, coarse, self.run_bodies, sample.image, sample.camera, margin, in_frame=True
            )
            predicted.append(replace(sample, prediction=found))
        return predicted
