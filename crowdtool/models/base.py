"""The contracts between an estimator and its parts.

They are protocols: a part is any `nn.Module` with these members, and inherits nothing. A pyramid
is a sequence of (B, C, H, W) maps, finest first.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.registry import MODELS
from crowdtool.structures import GroundPeople, Prediction

Pyramid = Sequence[Tensor]
Losses = dict[str, Tensor]


@runtime_checkable
class Backbone(Protocol):
    """Images to a pyramid, whose levels have these `channels` and `strides` in pixels."""

    channels: Sequence[int]
    strides: Sequence[int]

    def __call__(self, images: Tensor) -> Pyramid: ...


@runtime_checkable
class Neck(Protocol):
    """A pyramid to one whose levels have these `channels`. Return `Penalised` to add a loss."""

    channels: Sequence[int]

    def __call__(self, pyramid: Pyramid) -> Pyramid: ...


@runtime_checkable
class Enlarges(Protocol):
    """A neck whose finest level is `zoom` times as large as that of its input."""

    zoom: int


@runtime_checkable
class Fusion(Protocol):
    """One sample's views to a pyramid of (1, C, H, W) maps of `grid`, with these `channels`."""

    channels: Sequence[int]

    def __call__(
        self, pyramid: Pyramid, stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> Pyramid: ...


@runtime_checkable
class LocalFusion(Protocol):
    """A fusion that sets `local` mixes cells by convolutions alone, so it may be tiled."""

    local: bool


@runtime_checkable
class SupervisedFusion(Protocol):
    """A fusion with a loss of its own. Training calls `supervised` in place of the fusion."""

    def supervised(
        self, pyramid: Pyramid, stride: int, grid: Grid, people: GroundPeople
    ) -> Penalised: ...


@runtime_checkable
class Head(Protocol):
    """Features to losses or predictions, on an image or on the ground."""

    def loss(self, pyramid: Pyramid, grid: Grid, labels: Sequence[Any]) -> Losses:
        """`grid` is that of the finest level, with its padding."""

    def predict(self, pyramid: Pyramid, grids: Sequence[Grid]) -> list[Prediction]:
        """One for each sample, whose grid covers it without the padding."""


@runtime_checkable
class MapHead(Protocol):
    """A head whose `forward` gives (B, ..., H, W) maps, which lets the ground be tiled."""

    def decode(self, maps: Tensor, grid: Grid) -> Prediction:
        """From one sample's maps."""


@runtime_checkable
class DrawsTargets(Protocol):
    """A head that learns the maps of a `DensityCodec`, which `crowdtool browse` can then show."""

    codec: Any

    def map_grid(self, grid: Grid) -> Grid:
        """The grid of its map, given that of the finest features."""


@runtime_checkable
class HasMeaning(Protocol):
    """A part with settings that change what the same weights mean. Checkpoints record them."""

    meaning: dict[str, Any]


class Penalised(list[Tensor]):
    """A pyramid that comes with losses of its own, which the estimator adds to the head's."""

    def __init__(self, levels: Iterable[Tensor], losses: Losses) -> None:
        super().__init__(levels)
        self.losses = losses


def penalties(pyramid: Pyramid) -> Losses:
    return pyramid.losses if isinstance(pyramid, Penalised) else {}


def summed(*losses: Mapping[str, Tensor]) -> Losses:
    """All the terms. Those of one name are added, so that none replaces another."""
    total: Losses = {}
    for terms in losses:
        for name, term in terms.items():
            total[name] = total[name] + term if name in total else term
    return total


def averaged(losses: Sequence[Losses], prefix: str = "") -> Losses:
    """The mean over samples, in which a term that one of them lacks counts as zero."""
    return {prefix + name: total / len(losses) for name, total in summed(*losses).items()}


_NEEDS: dict[type, str] = {
    Backbone: "`channels` and `strides`, each with a number for every map that it returns",
    Neck: "`channels`, with a number for every map that it returns",
    Fusion: "`channels`, with a number for every map that it returns",
    Head: "the methods `loss(pyramid, grid, labels)` and `predict(pyramid, grids)`",
}


def build_part(contract: type, config: dict[str, Any], **given: Any) -> Any:
    """A registered part, which is told what is `given` and must keep the `contract`."""
    part, kind = MODELS.build(config, default_args=given), contract.__name__.lower()
    declared = [part.channels] if isinstance(part, Neck) else []
    declared += [part.strides] if isinstance(part, Backbone) else []
    if not isinstance(part, contract) or (
        contract is not Head and not all(isinstance(sizes, Iterable) for sizes in declared)
    ):
        raise InputError(
            f"{type(part).__name__} cannot be a {kind}: a {kind} needs {_NEEDS[contract]}. "
            "See docs/plugins.md."
        )
    return part


def checked(part: Backbone | Neck | Fusion, pyramid: Any) -> Pyramid:
    """What `part` returned, once it is known to be the pyramid that it declares."""
    name = type(part).__name__
    if not isinstance(pyramid, list | tuple):
        raise InputError(
            f"{name} returned a {type(pyramid).__name__}. It must return a list of (B, C, H, W) "
            "maps, even if there is only one. See docs/plugins.md."
        )
    if any(level.ndim != 4 or level.shape[1] != c for level, c in zip(pyramid, part.channels)):
        raise InputError(
            f"{name} declares the channels {tuple(part.channels)}, but returned maps of "
            f"{[tuple(level.shape) for level in pyramid]}. Each must be (B, C, H, W)."
        )
    return pyramid


def check_stride(parts: str, stride: int, images: Tensor, finest: Tensor) -> None:
    """A wrong stride would put every target and every prediction in the wrong place."""
    if torch.compiler.is_compiling():  # sizes are symbols then
        return
    width_px, cols = images.shape[3], finest.shape[3]
    if abs(cols * stride - width_px) > max(2 * stride, width_px / 4):
        raise InputError(
            f"The {parts} should give one cell for every {stride} pixels, but gave {cols} for "
            f"{width_px}. Correct the backbone's `strides`, or the neck's `zoom`."
        )
