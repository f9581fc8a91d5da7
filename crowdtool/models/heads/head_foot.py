"""MVDet's head for single views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.geometry import Grid
from crowdtool.models.heads.density import ACTIVATIONS, DensityHead
from crowdtool.registry import MODELS
from crowdtool.structures import People


@MODELS.register_module()
class HeadFootHead(DensityHead):
    """Beside the map of heads it learns a map of the feet, where a dataset has boxes."""

    outputs = 2

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        heads, feet = ACTIVATIONS[self.activation](self.layers(pyramid[0]).float()).unbind(1)
        with torch.autocast(heads.device.type, enabled=False):
            losses = self.map_losses(heads, grid, labels)
            if all(people.box_px is not None for people in labels):
                bottoms = (np.c_[p.box_px[:, :, 0].mean(1), p.box_px[:, 1, 1]] for p in labels)
                standing = [People.of_heads(at[grid.contains(at)]) for at in bottoms]
                for name, term in self.map_losses(feet, grid, standing).items():
                    losses[name.replace("loss_map", "loss_feet")] = term
            return losses
