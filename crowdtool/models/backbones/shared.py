"""Gauge's single-image network as the eyes of its ground model."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.io.weights import read_weights
from crowdtool.models.base import Backbone, Head, Pyramid, build_part
from crowdtool.models.necks.chain import build_neck
from crowdtool.readout.people import CELLS_PER_BLOCK, Blocks
from crowdtool.registry import MODELS
from crowdtool.structures import Prediction

_LOOKS = slice(Blocks._fields.index("sight"), None)  # the blocks that describe, and do not count


def load_part(part: nn.Module, weights: str | Path | bool, prefix: str = "") -> None:
    """Start from a single-image model's tensors under `prefix`. False leaves the part as it is."""
    if isinstance(weights, bool):
        return
    stored, wanted = read_weights(weights), part.state_dict()
    found = {key: stored.tensors[prefix + key] for key in wanted if prefix + key in stored.tensors}
    if any(key not in found or found[key].shape != value.shape for key, value in wanted.items()):
        raise InputError(f"{stored.path} does not hold the single-image network of this model.")
    part.load_state_dict({key: torch.from_numpy(value) for key, value in found.items()})


@MODELS.register_module()
class SharedFinder(nn.Module):
    """The frozen `backbone`, `neck` and `PeopleHead` of a single-image model, and an `adapter`.

    So a ground model that is trained on simulated rigs sees with what real crowds have taught. It
    returns the adapter's features, and then the head's maps of people and of blocks.

    Args:
        adapter: a neck that learns, from the features and from what the head found in them.
        pretrained: the single-image weights, by name or as a file, read when training starts.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        head: dict[str, Any],
        adapter: dict[str, Any],
        pretrained: str | Path | bool = "gauge",
    ) -> None:
        super().__init__()
        self.pretrained, eyes = pretrained, build_part(Backbone, backbone)
        merge = build_neck(neck, eyes.channels)
        self.finder: Any = nn.ModuleDict(
            {
                "backbone": eyes,
                "neck": merge,
                "head": build_part(Head, head, in_channels=merge.channels),
            }
        ).requires_grad_(False)
        finest, *coarser = merge.channels
        self.adapter = build_neck(adapter, (finest + 1 + len(Blocks._fields[_LOOKS]), *coarser))
        self.channels = self.adapter.channels[0], 1, len(Blocks._fields)
        self.strides = eyes.strides[0], eyes.strides[0], CELLS_PER_BLOCK * eyes.strides[0]

    def init_weights(self) -> None:
        load_part(self.finder, self.pretrained)

    def train(self, mode: bool = True) -> SharedFinder:
        super().train(mode)
        self.finder.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        finest, *coarser = pyramid = self.finder.neck(self.finder.backbone(images))
        people, blocks = self.finder.head(pyramid)
        looks = blocks[:, _LOOKS] - blocks.new_tensor([1, 4, 0, 1])[:, None, None]  # their usual
        found = [10 * people.sqrt(), F.interpolate(looks, scale_factor=CELLS_PER_BLOCK)]
        told = torch.cat([x.to(finest.dtype).permute(0, 2, 3, 1) for x in (finest, *found)], 3)
        return [self.adapter([told.permute(0, 3, 1, 2), *coarser])[0], people, blocks]

    def found(self, pyramid: Pyramid, grid: Grid) -> Prediction:
        """What the single-image head made of the one view whose `pyramid` this is."""
        return self.finder.head.read([level[0] for level in pyramid[1:]], grid)
