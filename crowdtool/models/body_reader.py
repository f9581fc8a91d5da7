"""Reads the size of each person in a crowd from their cut-out picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.angle_reader import AngleReader, angle_losses
from crowdtool.models.backbones.shared import load_part
from crowdtool.models.base import Backbone, Losses, build_part
from crowdtool.models.heads.gauge import laplace_loss
from crowdtool.models.layers import conv_bn_relu, draw_weights, mlp
from crowdtool.readout.bodies import CROP_SIZE, CUES, HEAD_M, MEASURES
from crowdtool.registry import MODELS
from crowdtool.structures import BodyCrops

_PADDED_TO = 64  # crops, since a GPU plans its convolutions anew for every size of batch
_MOST_TOLD = 24  # a larger crowd is taken to tell no more about its population


@MODELS.register_module()
class BodyReader(nn.Module):
    """First it looks at each person alone, and then again knowing the rest of the crowd.

    One person's size is uncertain, and is rightly drawn towards the mean. The second look draws it
    towards the mean of this crowd, so that a school class is not weighed as adults.

    Args:
        pretrained: single-image weights, from whose backbone this one starts.
    """

    def __init__(
        self, backbone: dict[str, Any], width: int = 192, pretrained: str | Path | bool = "gauge"
    ) -> None:
        super().__init__()
        self.backbone, self.pretrained = build_part(Backbone, backbone), pretrained
        channels, stride = self.backbone.channels[-1], self.backbone.strides[-1]
        cells = CROP_SIZE[0] * CROP_SIZE[1] // stride**2
        # Per channel, since one of ConvNeXt's is so large that a layer norm would mute the rest.
        self.squeeze = nn.Sequential(nn.BatchNorm2d(channels), conv_bn_relu(channels, 64, 1))
        self.seen = nn.Sequential(nn.Linear(64 * cells, width, bias=False), nn.BatchNorm1d(width))
        self.told = mlp(CUES, 64, width)
        self.alone = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.first = nn.Linear(width, len(MEASURES) + 1)
        self.crowd = mlp(width // 4 + 4, width, width // 4)
        self.summary = nn.Linear(width, width // 4)
        self.second = mlp(width + width // 4, width, 3)
        self.spreads = mlp(width + width // 4, 64, len(MEASURES))
        self.crowd_spread = mlp(width // 4 + 2, 64, 1)
        self.angle = AngleReader(channels, cells)
        for last in (self.first, self.second[-1]):
            draw_weights(last, 0.01)

    def init_weights(self) -> None:
        load_part(self.backbone, self.pretrained, "backbone.")

    def forward(self, crops: Tensor, cues: Tensor, members: Tensor) -> dict[str, Tensor]:
        """Normalised (N, 3, H, W) crops. `members` (B, N) is 1 where a crowd has that person."""
        coarse = self.backbone(crops)[-1]
        features = self.squeeze(coarse).permute(0, 2, 3, 1).flatten(1)
        with torch.autocast(crops.device.type, enabled=False):
            person = self.alone(self.seen(features.float()) + self.told(cues))
            first = self.first(person)
            alone = torch.cat([first[:, :4], first[:, 4:5] + HEAD_M], 1)
            heed = members * (first[:, -1].sigmoid() + 0.01)
            # Detached, so that no crop learns to tell the others which scene this is.
            known = torch.cat([self.summary(person.detach()), alone[:, :2].detach() * 3], 1)
            count = members.sum(1, keepdim=True)
            few = torch.cat([count.clamp(max=_MOST_TOLD).rsqrt(), members @ cues[:, :1] / count], 1)
            crowd = self.crowd(torch.cat([heed @ known / heed.sum(1, keepdim=True), few], 1))
            both = torch.cat([person, members.T @ crowd], 1)
            judged = torch.cat([crowd, few], 1).detach()
            return {
                "alone": alone,
                "above": self.angle(coarse, members),
                "measures": alone + F.pad(self.second(both), (0, 2)),
                "spreads": 0.1 * self.spreads(both.detach()).clamp(-3.0, 3.0).exp(),
                "crowd_spread": 0.1 * self.crowd_spread(judged)[:, 0].clamp(-3.0, 3.0).exp(),
            }

    def loss(self, crowds: Sequence[BodyCrops], normalise: Callable[[Tensor], Tensor]) -> Losses:
        like, counts = self.first.weight, [len(crowd.truth) for crowd in crowds]
        if sum(counts) < 2:  # a batch norm needs more
            return {}
        spare = -sum(counts) % _PADDED_TO if like.is_cuda else 0
        images, cues, truth, above_rad = (
            torch.from_numpy(np.resize(rows, (len(rows) + spare, *rows.shape[1:])))
            .to(like.device)
            .float()
            for rows in map(np.concatenate, zip(*crowds))
        )
        members = like.new_tensor(
            np.pad(np.eye(len(counts)).repeat(counts, 1), ((0, 0), (0, spare)))
        )
        found = self(normalise(images), cues, members)
        with torch.autocast(like.device.type, enabled=False):
            measures, spreads, real = found["measures"], found["spreads"], members.sum(0)
            # Those who can be measured well teach the most.
            weights = real[:, None] * (0.1 / spreads.detach()).sqrt() / real.sum()
            total, true_total = (members @ rows[:, 0].exp() for rows in (measures, truth))
            excess = (total / true_total).log()
            return angle_losses(found["above"], above_rad, real) | {
                "loss_body_alone": (weights * _size_errors(found["alone"], truth)).sum(),
                "loss_body": (weights * _size_errors(measures, truth)).sum(),
                "loss_body_crowd": 2 * excess.abs().mean(),
                "loss_body_spread": 0.1
                * (real @ laplace_loss(measures - truth, spreads)).mean()
                / real.sum()
                + 0.1 * laplace_loss(excess, found["crowd_spread"]).mean(),
            }


def _size_errors(measures: Tensor, truth: Tensor) -> Tensor:
    """(N, 5). Volume's is the gamma deviance, which the mean minimises, so totals are fair."""
    short = (truth - measures)[:, :1]
    others = (measures - truth)[:, 1:].abs() * measures.new_tensor([2, 2, 0.5, 0.5])
    return torch.cat([12 * (short.exp() - short - 1), others], 1)
