"""PET (Liu et al., ICCV 2023): sparse point queries that split in four where it is crowded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmengine.logging import MessageHub
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.attention import Attention, EncoderLayer, FeedForward, sine_positions
from crowdtool.models.heads.points import PointHead, favour_background
from crowdtool.models.layers import cell_centres, draw_weights, mlp
from crowdtool.models.losses.point_set import PointSetLoss, Proposals
from crowdtool.models.spacing import spacing
from crowdtool.registry import MODELS
from crowdtool.structures.crowd_sample import Weighted

Size = Sequence[int]  # rows and columns


def windows(maps: Tensor, size: Size) -> Tensor:
    """(B, H, W, C) to (B x windows, rows x columns, C)."""
    tiled = maps.unflatten(2, (-1, size[1])).unflatten(1, (-1, size[0]))
    return tiled.transpose(2, 3).reshape(-1, size[0] * size[1], maps.shape[3])


def from_windows(tokens: Tensor, size: Size, like: Tensor) -> Tensor:
    tiled = tokens.view(len(like), like.shape[1] // size[0], -1, *size, tokens.shape[2])
    return tiled.transpose(2, 3).reshape(*like.shape[:3], -1)


class _DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.own, self.cross = Attention(width, heads, 0.0), Attention(width, heads, 0.0)
        self.feed = FeedForward(width, hidden, 0.0)

    def forward(self, tokens: Tensor, at: Tensor, memory: Tensor, memory_at: Tensor) -> Tensor:
        return self.feed(self.cross(self.own(tokens, at, tokens, at), at, memory, memory_at))


@MODELS.register_module()
class QuadtreeHead(PointHead):
    """Takes maps at strides 4 and 8. Pad the images to a multiple of the largest window.

    Args:
        encoder_windows: each layer's, in cells of stride 8.
        reach: the longest offset, in cells of stride 4.
        period: of the fastest positional wave, in the same cells.
        warmup_epochs: until then, both branches learn alike from the whole crop.
        crowded: a crop is dense if its heads' nearest neighbours are on average nearer, in pixels.
    """

    # The sparse and the dense branch: pyramid level, and window in that level's cells.
    BRANCHES = ((1, (8, 16)), (0, (4, 8)))

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 256,
        heads: int = 8,
        hidden: int = 512,
        encoder_windows: Sequence[Size] = ((16, 32), (16, 32), (8, 16), (8, 16)),
        decoder_layers: int = 2,
        reach: float = 64.0,
        period: float = 64.0,
        warmup_epochs: int = 5,
        crowded: float = 16.0,
        threshold: float | None = 0.5,
    ) -> None:
        super().__init__(threshold)
        self.encoder_windows, self.reach, self.period = encoder_windows, reach, period
        self.warmup_epochs, self.crowded, self.matcher = warmup_epochs, crowded, PointSetLoss()
        self.meaning = {"reach": reach, "period": period}
        self.project = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in in_channels)
        self.encoder = nn.ModuleList(
            EncoderLayer(width, heads, hidden, 0.0) for _ in encoder_windows
        )
        self.decoder = nn.ModuleList(
            _DecoderLayer(width, heads, hidden) for _ in range(decoder_layers)
        )
        self.norm, self.splitter = nn.LayerNorm(width), nn.Linear(width, 1)
        self.classify = nn.ModuleList(nn.Linear(width, 2) for _ in self.BRANCHES)
        self.locate = nn.ModuleList(mlp(width, width, width, 2) for _ in self.BRANCHES)
        for classify, locate in zip(self.classify, self.locate):
            draw_weights(locate.get_submodule("4"), 1e-3)
            favour_background(classify)

    def _branches(self, pyramid: Sequence[Tensor]) -> tuple[list[Proposals], list[Tensor], Tensor]:
        """Each branch's proposals and their split values (B, P); and the split map (B, regions)."""
        levels = [layer(x).permute(0, 2, 3, 1) for layer, x in zip(self.project, pyramid)]
        centres = [
            (2**n * cell_centres(x)).expand(len(x), -1, -1, -1) for n, x in enumerate(pyramid)
        ]
        places = [sine_positions(at / self.period, levels[0].shape[3]) for at in centres]
        memory = levels[1]
        for layer, size in zip(self.encoder, self.encoder_windows):
            memory = from_windows(
                layer(windows(memory, size), windows(places[1], size)), size, memory
            )
        regions = self.splitter(windows(memory, self.BRANCHES[0][1]).mean(1)).float().sigmoid()
        split = regions.view(len(memory), 1, memory.shape[1] // self.BRANCHES[0][1][0], -1)
        found, splits = [], []
        for (level, size), classify, locate in zip(self.BRANCHES, self.classify, self.locate):
            under = [side // (2 - level) for side in size]
            spread = F.interpolate(split.detach(), levels[level].shape[1:3]).permute(0, 2, 3, 1)
            own_split = windows(spread, size)
            # Prediction decodes each region in one branch only.
            active = ((own_split[:, 0, 0] > 0.5) == (level == 0)) | self.training
            tokens, at = (windows(x[level], size)[active] for x in (levels, places))
            context = [windows(x, under)[active] for x in (memory, places[1])]
            for layer in self.decoder:
                tokens = layer(tokens, at, *context)
            tokens, points = self.norm(tokens), windows(centres[level], size).clone()
            classes, logits = classify(tokens).float(), torch.full_like(points[..., 0], -torch.inf)
            logits[active] = classes[..., 1] - classes[..., 0]
            points[active] += self.reach * (2 * locate(tokens).float().sigmoid() - 1)
            found.append(Proposals(logits.view(len(memory), -1), points.view(len(memory), -1, 2)))
            splits.append(own_split.reshape(len(memory), -1))
        return found, splits, split.flatten(1)

    def forward(self, pyramid: Sequence[Tensor]) -> Proposals:
        sparse, dense = self._branches(pyramid)[0]
        return Proposals(*(torch.cat(parts, 1) for parts in zip(sparse[:2], dense[:2])))

    def _branch_loss(
        self, found: Proposals, truths: list[Weighted], grid: Grid, parts: Tensor
    ) -> Tensor:
        """`parts` (K, B, P) are sets of queries, each of which is averaged on its own."""
        matched, parts = self.matcher.match(found, truths), parts.float()
        shares = (found.points[matched.chosen] - matched.points) / parts.new_tensor(
            grid.extent[::-1]
        )
        errors = F.smooth_l1_loss(shares, torch.zeros_like(shares), reduction="none").sum(1)
        on_people = parts[:, matched.chosen[0], matched.chosen[1]]
        classes = (parts * matched.class_errors).sum((1, 2)) / parts.sum((1, 2)).clamp(min=1)
        return (classes + 5 * (on_people * errors).sum(1) / on_people.sum(1).clamp(min=1)).sum()

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        (sparse, dense), (sparse_split, dense_split), split = self._branches(pyramid)
        truths = [people.weighted_points("count") for people in labels]
        apart = split.new_tensor(
            [spacing(at, 1).mean() if len(at) > 1 else np.inf for at, _ in truths]
        )
        denser = (apart.argsort().argsort() < len(apart) / 2)[:, None]
        warm = MessageHub.get_current_instance().get_info("epoch", 0) >= self.warmup_epochs
        losses = {}
        for name, found, mask in (
            ("sparse", sparse, sparse_split < 1),
            ("dense", dense, dense_split > 0.5),
        ):
            parts = [mask & denser, mask & ~denser, ~mask] if warm else [torch.ones_like(mask)]
            losses[f"loss_{name}"] = self._branch_loss(
                self.on_grid(found, grid), truths, grid, torch.stack(parts)
            )
        crowded = apart < self.crowded
        unsplit = ((1 - split.amax(1)) * crowded).sum() / crowded.sum().clamp(min=1)
        return losses | {"loss_split": 0.1 * warm * (split.amin(1).mean() + unsplit)}
