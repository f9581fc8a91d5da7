"""BEDLAM's loss between estimated and true bodies."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.readout import TYPICAL_L
from crowdtool.registry import MODELS

DECAY = 0.85


class Figure(NamedTuple):
    """N bodies in the camera's frame, each about its pelvis."""

    rotations: Tensor
    joints_m: Tensor
    keypoints: Tensor  # (N, 22, 2) in half-sides of the box; NaN where the truth is unknown
    volume_l: Tensor
    surface_m: Tensor  # the vertices or, between two kinds of body, the markers
    betas: Tensor  # with no columns between two kinds of body


@MODELS.register_module()
class MeshLoss(nn.Module):
    """The loss of a mesh regressor.

    The arguments weigh the terms, and `scale` all of them.

    `volume` is an L1 loss in typical people, which the papers do not have. Each of a regressor's
    steps weighs `DECAY` times the next.
    """

    def __init__(
        self,
        keypoints: float = 5.0,
        joints: float = 5.0,
        rotations: float = 1.0,
        shape: float = 0.001,
        surface: float = 1.0,
        volume: float = 0.0,
        scale: float = 60.0,
    ) -> None:
        super().__init__()
        self.scale = scale
        self.weights = {
            "keypoints": keypoints,
            "joints": joints,
            "rotations": rotations,
            "shape": shape,
            "surface": surface,
            "volume": volume,
        }

    @staticmethod
    def _terms(found: Figure, true: Figure) -> Tensor:
        misses = (found.keypoints - true.keypoints.nan_to_num()) * true.keypoints.isfinite()
        terms = (
            misses.square().mean(),
            F.mse_loss(found.joints_m, true.joints_m),
            F.mse_loss(found.rotations, true.rotations),
            (found.betas - true.betas).square().sum() / max(true.betas.numel(), 1),
            F.l1_loss(found.surface_m, true.surface_m),
            F.l1_loss(found.volume_l, true.volume_l) / TYPICAL_L,
        )
        return torch.stack(terms)

    def forward(self, steps: Sequence[Figure], true: Figure) -> dict[str, Tensor]:
        weighted = [DECAY**n * self._terms(found, true) for n, found in enumerate(steps[::-1])]
        terms = zip(self.weights.items(), torch.stack(weighted).sum(0))
        return {f"loss_{name}": self.scale * weight * term for (name, weight), term in terms}
