"""Gauge's head for single images: who is there, how large they look, and what cannot be seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.models.base import Losses, Pyramid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.heads.base import ArrayHead
from crowdtool.models.heads.gauge import (
    BLOCK_CELLS,
    NOTHING,
    Residuals,
    amounts_of,
    block_error,
    block_sums,
    counting_losses,
    crowd_weight,
    laplace_loss,
    output_layer,
)
from crowdtool.models.layers import conv_relu
from crowdtool.models.losses.base import poisson_deviance
from crowdtool.readout import Settings
from crowdtool.readout.intervals import count_spread
from crowdtool.readout.people import CELLS_PER_BLOCK
from crowdtool.registry import MODELS
from crowdtool.structures import SIGHT_PX, People

_USUAL_STATURE_PX = 60.0


class Maps(NamedTuple):
    """The first three are (B, H, W). The others are in blocks of `SIGHT_PX`."""

    people: Tensor
    share: Tensor  # of a counted person's body that is in frame
    headless: Tensor  # bodies in frame whose head does not show
    noise: Tensor  # the count's error that is each block's own, as a variance
    bias: Tensor  # and that which all blocks share
    unseen: Tensor  # people who would be expected where it cannot see
    sight: Tensor  # as a logit
    looks: Tensor  # (B, 3, h, w): log of the stature in pixels, and x and y of the way down


def _summed(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps[:, None], CELLS_PER_BLOCK)[:, 0] * CELLS_PER_BLOCK**2


def _shares(people: People) -> tuple[Any, Any]:
    """`volume_carriers`, in bodies instead of litres. Heads also carry a 1 for the count."""
    heads = people.head_px[people.head_visible]
    if people.body_volume_l is None or people.keypoint_volume_l is None:
        return (heads, np.ones((len(heads), 2))), (np.zeros((0, 2)), np.zeros(0))
    shares = people.keypoint_volume_l / people.body_volume_l[:, None]
    carried = np.column_stack([np.ones(len(heads)), shares[people.head_visible].sum(1)])
    loose = (shares > 0) & ~people.head_visible[:, None]
    return (heads, carried), (np.asarray(people.keypoints_px)[loose], shares[loose])


def _looks(people: Any) -> np.ndarray:
    """(N, 5) the x and y of each visible head's block, and what `Maps.looks` should hold there."""
    if people.px_per_m is None:
        return np.zeros((0, 5))
    down = (people.below_px - people.head_px) / people.px_per_m[:, None].clip(1e-3)
    stature = np.log((people.px_per_m * people.height_m).clip(1))
    return np.column_stack([people.head_px // SIGHT_PX, stature, down])[people.head_visible]


@MODELS.register_module()
class PeopleHead(ArrayHead):
    """Counts on the finest level of its pyramid, and judges the scene on the two coarsest.

    Real images, which have only heads labelled, teach the count, its uncertainty and the sight.

    Args:
        width, scene_width: of the convolutions on the finest and on the coarse levels.
        sigma: of the target's Gaussian, in cells.
    """

    margins: Tensor

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 24,
        scene_width: int = 96,
        sigma: float = 1.25,
    ) -> None:
        super().__init__()
        if len(in_channels) != 4:
            raise InputError("PeopleHead needs strides 4 to 32: give TopDown keep_coarser=True.")
        self.codec = DensityCodec("count", sigma)
        self.layers, self.amounts = Residuals(in_channels[0], width, [1]), output_layer(width, 3)
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(c), nn.Conv2d(c, scene_width, 1)) for c in in_channels[2:]
        )
        self.scene = Residuals(scene_width, scene_width, (1, 2))
        self.judged = output_layer(scene_width, 4)
        self.uncertainty = nn.Sequential(
            conv_relu(scene_width + width + 3, 48, 1), conv_relu(48, 48, 3), output_layer(48, 3)
        )
        # What `readout.people.read_people` takes. `IntervalHook` fits them.
        self.register_buffer("margins", torch.full((4,), float(np.log(10))))

    def maps(self, pyramid: Pyramid) -> Maps:
        features, (near, far) = self.layers(pyramid[0]), self.laterals
        scene = self.scene(near(pyramid[2]) + F.interpolate(far(pyramid[3]), scale_factor=2.0))
        with torch.autocast(features.device.type, enabled=False):
            features, scene = features.float(), scene.float()
            people, share, headless = amounts_of(self.amounts(features))
            sight, stature, *down = self.judged(scene).unbind(1)
            sight, looks = sight + 3, torch.stack([stature + np.log(_USUAL_STATURE_PX), *down], 1)
            # Uncertainty is learnt from the errors, and must not shape what it judges.
            held, blind = _summed(people).detach() + 1e-3, torch.sigmoid(-sight).detach()
            found = torch.stack([held.log() / 3, blind, stature], 1)
            clues = torch.cat([scene, F.avg_pool2d(features, CELLS_PER_BLOCK), found], 1).detach()
            noise, bias, unseen = self.uncertainty(clues).clamp(-7.0, 5.0).exp().unbind(1)
            unsure = 0.2 * noise * held, 0.05 * bias * held, 0.1 * unseen * blind
            return Maps(people, share, headless, *unsure, sight, looks)

    def forward(self, pyramid: Pyramid) -> tuple[Tensor, Tensor]:
        """People (B, 1, H, W), and the blocks (B, 8, h, w) that `readout.people.Blocks` names."""
        maps = self.maps(pyramid)
        people, headless = (cells * (cells > NOTHING) for cells in (maps.people, maps.headless))
        bodies = _summed(people * maps.share + headless)
        blocks = torch.stack([bodies, maps.noise, maps.bias, maps.unseen, maps.sight.sigmoid()], 1)
        return people[:, None], torch.cat([blocks, maps.looks], 1)

    def each(self, pyramid: Pyramid) -> Sequence[Any]:
        return list(zip(*(batch.unbind() for batch in self(pyramid))))

    def arrays(self, output: Any, size: tuple[int, int]) -> dict[str, Tensor]:
        return dict(zip(("maps", "blocks"), output))

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    @property
    def readout(self) -> Settings:
        return {"kind": "people", "margins": self.margins.tolist()}

    def loss(self, pyramid: Pyramid, grid: Grid, labels: Sequence[Any]) -> Losses:
        maps = self.maps(pyramid)
        people, device = maps.people, maps.people.device
        with torch.autocast(device.type, enabled=False):
            carried, loose = zip(*map(_shares, labels))
            true_people, true_carried = self.codec.draw(carried, grid, device).unbind(1)
            true_headless = self.codec.draw(loose, grid, device, widen=2.5)
            sized = people.new_tensor([own.body_volume_l is not None for own in labels])
            cells = 2 * poisson_deviance(true_people * maps.share, true_carried)
            cells = cells + 0.7 * poisson_deviance(maps.headless, true_headless)
            excess = people.detach() * maps.share + maps.headless - true_carried - true_headless
            in_frame = cells.sum((1, 2)) + 0.2 * block_error(excess, 2 * BLOCK_CELLS)
            terms = counting_losses(people, true_people) | {"in_frame": sized * in_frame}
            terms = {name: crowd_weight(people) * term for name, term in terms.items()}
            terms["uncertainty"] = _uncertainty_loss(maps, _summed(people - true_people))
            terms["looks"] = _looks_loss(maps.looks, labels)
            terms |= _sight_losses(maps, labels)
            return {f"loss_{name}": term.mean() for name, term in terms.items()}


def _uncertainty_loss(maps: Maps, excess: Tensor) -> Tensor:
    """Over regions of three sizes, which tells errors that average out from those that do not."""
    layers, total = torch.stack([excess, maps.noise, maps.bias], 1), excess.new_zeros(())
    for side in (6, 12, max(excess.shape[1:])):
        error, noise, bias = block_sums(layers, side).unbind(1)
        total = total + laplace_loss(error, count_spread(noise, bias)).mean()
    return 0.1 * total


def _looks_loss(looks: Tensor, labels: Sequence[People]) -> Tensor:
    rows = [_looks(people) for people in labels]
    counts = [len(own) for own in rows]
    truth = looks.new_tensor(
        np.column_stack([np.repeat(np.arange(len(rows)), counts), np.concatenate(rows)])
    )
    owner, x, y = truth[:, :3].long().T
    errors = (looks[owner, :, y, x] - truth[:, 3:]).abs().sum(1)
    # Each image weighs about the same, however many people it has.
    return 4 * (errors / (looks.new_tensor(counts)[owner] + 3)).sum() / len(rows)


def _sight_losses(maps: Maps, labels: Sequence[People]) -> Losses:
    """Only samples that say what obscures them teach it."""
    truth = np.zeros((2, *maps.sight.shape), np.float32)
    truth[0] = np.nan
    for sight, hidden, people in zip(*truth, labels):
        if people.obscured is not None:
            rows, cols = people.obscured.sight.shape
            sight[:rows, :cols] = people.obscured.sight
            np.add.at(hidden, tuple((people.obscured.head_px // SIGHT_PX).astype(int).T[::-1]), 1)
    sight, hidden = maps.sight.new_tensor(truth)
    known, sight = sight.isfinite(), sight.nan_to_num()
    mistaken = F.binary_cross_entropy_with_logits(maps.sight, sight, reduction="none")
    return {
        "sight": 6 * known * mistaken,
        "unseen": known * (sight < 0.5) * poisson_deviance(maps.unseen, hidden),
    }
