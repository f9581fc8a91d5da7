"""Regressors from one person's crop to a body's pose, shape and place."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.bodies import JOINTS
from crowdtool.errors import check_choice
from crowdtool.models.layers import draw_weights, mlp
from crowdtool.registry import MODELS

MARKERS = 67


class Estimate(NamedTuple):
    rotations: Tensor  # (N, 24, 3, 3), the root's in the camera's frame
    betas: Tensor  # (N, K)
    placing: Tensor  # (N, 3) the crop's camera: half-sides per metre, and x, y in metres


Locate = Callable[[Estimate], Tensor]  # to (N, 67, 2) markers, from -1 to 1 across the crop


def estimate_from(numbers: Tensor, joints: int) -> Estimate:
    """(N, 6 joints + K + 3). All zeros is the mean body, upright and facing the camera."""
    numbers = numbers.float()
    pose = F.pad(numbers[:, : 6 * joints], (0, 6 * (len(JOINTS) - joints))).unflatten(1, (-1, 2, 3))
    axes = torch.eye(3, device=numbers.device)[:2].repeat(len(JOINTS), 1, 1)
    axes[0, 1, 1] = -1  # the body's y is up, and the camera's down
    first, second = (axes + pose).unbind(2)
    first = F.normalize(first, dim=2)
    second = F.normalize(second - first * (first * second).sum(2, keepdim=True), dim=2)
    rotations = torch.stack([first, second, torch.linalg.cross(first, second)], 3)
    placing = torch.cat([0.9 * numbers[:, -3:-2].clamp(-3, 3).exp(), numbers[:, -2:]], 1)
    return Estimate(rotations, numbers[:, 6 * joints : -3], placing)


def _as_cliff(boxes: Tensor) -> Tensor:
    return torch.cat([2.8 * boxes[:, :2], (boxes[:, 2:] - 0.24) / 0.06], 1)


def _pooled(pyramid: Sequence[Tensor]) -> Tensor:
    return torch.cat([level.mean((2, 3)) for level in pyramid], 1)


@MODELS.register_module()
class CliffRegressor(nn.Module):
    """CLIFF's (Li et al., ECCV 2022) and BEDLAM's: residual steps that also see where the box is.

    Args:
        features: widen the pooled pyramid to this many channels first.
        joints: how many of the 24 are regressed. The rest stay straight.
        box_vector: "cliff" scales the box as CLIFF does; "plain" only divides by the focal length.
    """

    steps = 3

    def __init__(
        self,
        in_channels: Sequence[int],
        num_betas: int,
        features: int | None = None,
        width: int = 1024,
        joints: int = 24,
        dropout: float = 0.5,
        box_vector: str = "cliff",
    ) -> None:
        super().__init__()
        self.joints, self.size = joints, 6 * joints + num_betas + 3
        self.as_cliff = check_choice("box_vector", box_vector, ("cliff", "plain")) == "cliff"
        self.meaning = {"steps": self.steps, "box_vector": box_vector}
        inputs = sum(in_channels)
        self.widen = (
            nn.Sequential(nn.Linear(inputs, features), nn.ReLU()) if features else nn.Identity()
        )
        self.update = nn.Sequential(
            nn.Linear((features or inputs) + 3 + self.size, width),
            nn.Dropout(dropout),
            nn.Linear(width, width),
            nn.Dropout(dropout),
            nn.Linear(width, self.size),
        )
        draw_weights(self.update[-1], 1e-3)

    def forward(self, pyramid: Sequence[Tensor], boxes: Tensor, locate: Locate) -> list[Estimate]:
        """`boxes` (N, 3) are x, y from the principal point and the side, over the focal length."""
        seen = torch.cat(
            [self.widen(_pooled(pyramid)), _as_cliff(boxes) if self.as_cliff else boxes], 1
        )
        numbers = boxes.new_zeros(len(boxes), self.size)
        for _ in range(self.steps):
            numbers = numbers + self.update(torch.cat([seen, numbers], 1))
        return [estimate_from(numbers, self.joints)]


class _ManyLinear(nn.Module):
    """A separate layer for each of the G groups of (N, G, C)."""

    def __init__(self, groups: int, inputs: int, outputs: int, std: float | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(groups, inputs, outputs) * (std or inputs**-0.5))
        self.bias = nn.Parameter(torch.zeros(groups, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.einsum("ngi,gio->ngo", x, self.weight) + self.bias


@MODELS.register_module()
class RefitRegressor(nn.Module):
    """ReFit (Wang and Daniilidis, ICCV 2023): each step looks where its markers now fall.

    One GRU of `memory` channels updates each joint, one the shape and one the camera.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        num_betas: int,
        width: int = 256,
        memory: int = 32,
        steps: int = 5,
        window: int = 7,
    ) -> None:
        super().__init__()
        self.steps, self.window, self.parts = steps, window, len(JOINTS) + 2
        self.meaning, self.num_betas = {"steps": steps}, num_betas
        size = 6 * len(JOINTS) + num_betas + 3
        self.maps = nn.Conv2d(in_channels[0], MARKERS, 3, 1, 1)
        self.start = mlp(sum(in_channels) + 3, width, size + self.parts * memory)
        self.feedback, self.dropout = nn.Linear(window**2, 5), nn.Dropout1d(0.25)
        self.gather = nn.Sequential(nn.Linear(5 * MARKERS + size + 3, width), nn.ReLU())
        self.from_input = nn.Linear(width, self.parts * 3 * memory)
        self.from_memory = _ManyLinear(self.parts, memory, 3 * memory)
        self.joint_updates = _ManyLinear(len(JOINTS), memory, 6, 1e-3)
        self.shape_update, self.camera_update = nn.Linear(memory, num_betas), nn.Linear(memory, 3)
        for last in (self.start[-1], self.shape_update, self.camera_update):
            draw_weights(last, 1e-3)

    def _look(self, maps: Tensor, markers: Tensor) -> Tensor:
        """(N, 67, window²): each marker's own map, around that marker."""
        steps = torch.arange(self.window, device=maps.device) - self.window // 2
        around = torch.cartesian_prod(steps, steps) * 2 / markers.new_tensor(maps.shape[:1:-1])
        at = (markers[:, :, None] + around).flatten(0, 1)[:, None]
        sampled = F.grid_sample(maps.flatten(0, 1)[:, None], at, align_corners=False)
        return sampled.view(*markers.shape[:2], -1)

    def forward(self, pyramid: Sequence[Tensor], boxes: Tensor, locate: Locate) -> list[Estimate]:
        maps, boxes = self.maps(pyramid[0]).float().contiguous(), _as_cliff(boxes)
        start = self.start(torch.cat([_pooled(pyramid), boxes], 1)).float()
        size = 6 * len(JOINTS) + self.num_betas + 3
        numbers, memory = start[:, :size], start[:, size:].tanh().unflatten(1, (self.parts, -1))
        estimates = [estimate_from(numbers, len(JOINTS))]
        for _ in range(self.steps):
            with torch.no_grad():
                markers = locate(estimates[-1])
            seen = self.dropout(self.feedback(self._look(maps, markers))).flatten(1)
            gathered = self.gather(torch.cat([seen, numbers, boxes], 1))
            news = self.from_input(gathered).unflatten(1, (self.parts, -1)).chunk(3, 2)
            olds = self.from_memory(memory).chunk(3, 2)
            reset, keep = ((new + old).sigmoid() for new, old in zip(news[:2], olds))
            memory = keep * memory + (1 - keep) * (news[2] + reset * olds[2]).tanh()
            pose = self.joint_updates(memory[:, :-2]).flatten(1)
            others = self.shape_update(memory[:, -2]), self.camera_update(memory[:, -1])
            numbers = numbers + torch.cat([pose, *others], 1)
            estimates.append(estimate_from(numbers, len(JOINTS)))
        return estimates
