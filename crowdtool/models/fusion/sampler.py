"""Reading a rig's views above each cell of the ground, which every fusion starts with."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.lenses import FisheyeLens, OpenCVLens
from crowdtool.ops import project_views
from crowdtool.readout.sight import camera_key, grid_key

CACHE_CELLS = 20_000_000  # of projected positions; nine bytes each


class GroundSampler(nn.Module):
    """Reads views' features at `heights_m` above each cell of the ground."""

    def __init__(self, heights_m: Sequence[float]) -> None:
        super().__init__()
        self.heights_m = tuple(heights_m)
        self._rig: set = set()
        self._located: dict[tuple, tuple[Tensor, Tensor]] = {}  # of that rig or part of it

    def locate(
        self, cameras: Sequence[Camera], grid: Grid, device: torch.device
    ) -> tuple[Tensor, Tensor]:
        """Pixels (V, H, W, Z, 2) and which are seen. A fixed rig works them out once."""
        rig = *(camera_key(camera) for camera in cameras), device
        key = rig, grid_key(grid)
        if not self._rig.issuperset(rig):
            self._rig, self._located = set(rig), {}
        if key in self._located:
            return self._located[key]
        points_m: Any = grid.world_points_m(self.heights_m)
        if device.type != "cpu" and all(
            isinstance(c.lens, OpenCVLens | FisheyeLens | None) for c in cameras
        ):
            points_m = torch.from_numpy(points_m).float().to(device)
        pixels, _, seen = (
            torch.stack([torch.as_tensor(v) for v in values])
            for values in zip(*(c.locate(points_m) for c in cameras))
        )
        found = pixels.float().to(device), seen.to(device)
        # Patches and flips seldom repeat in training, and keeping them fragments the heap.
        kept = sum(mask.numel() for _, mask in self._located.values())
        if not self.training and kept < CACHE_CELLS:
            self._located[key] = found
        return found

    def places(
        self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> tuple[Tensor, Tensor]:
        """As `locate`, but from -1 to 1 across the features."""
        pixels, seen = self.locate(cameras, grid, views.device)
        # Measured against the features' own extent, which includes any padding.
        extent_px = pixels.new_tensor([views.shape[3], views.shape[2]]) * stride
        return pixels * (2 / extent_px) - 1, seen

    def forward(
        self,
        views: Tensor,
        stride: int,
        cameras: Sequence[Camera],
        grid: Grid,
        reduce: str,
        weights: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """(C, H, W, Z), behind V if views are stacked; and (V, H, W, Z) which points are seen."""
        places, seen = self.places(views, stride, cameras, grid)
        return project_views(views, places, seen, weights, reduce), seen

    def convolved(
        self, weight: Tensor, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> Tensor:
        """The views' samples, side by side, under a convolution that keeps their size.

        A 3D `weight` gives (1, C, H, W, Z). A 2D one takes each view's heights as channels.
        """
        flat, padding = weight.ndim == 4, [side // 2 for side in weight.shape[2:]]

        def term(views: Tensor, places: Tensor, seen: Tensor, own: Tensor) -> Tensor:
            lifted = project_views(views, places, seen, reduce="stack")
            lifted, convolve = (fold(lifted), F.conv2d) if flat else (lifted, F.conv3d)
            return convolve(
                side_by_side(lifted), own.transpose(0, 1).flatten(1, 2), None, 1, padding
            )

        each = weight.unflatten(1, (len(views), -1)).transpose(0, 1)
        return sum_over_views(term, views, *self.places(views, stride, cameras, grid), each)


def sum_over_views(term: Callable[..., Tensor], *per_view: Tensor) -> Any:
    """`term(*per_view)`, for a term that is a sum over views, in the memory of one view.

    Samples are large and cheap, so the backward pass takes them again rather than keep them.
    """
    views = zip(*(tensor.split(1) for tensor in per_view))
    return sum(
        checkpoint(term, *one, use_reentrant=False, preserve_rng_state=False) for one in views
    )


def check_views(fusion: nn.Module, built_for: int, given: int) -> None:
    if given != built_for:
        raise InputError(
            f"{type(fusion).__name__} has weights for each of {built_for} views, but was given "
            f"{given}. Match model.fusion.views and the dataset's `views`, or use a fusion that "
            "takes any number, such as GroundProjection."
        )


def fold(lifted: Tensor) -> Tensor:
    """(..., C, H, W, Z) to (N, Z C, H, W). From channels-last memory, that copies nothing."""
    return (
        lifted.movedim(-4, -1)
        .flatten(-2)
        .reshape(-1, *lifted.shape[-3:-1], lifted.shape[-4] * lifted.shape[-1])
        .permute(0, 3, 1, 2)
    )


def side_by_side(views: Tensor) -> Tensor:
    """(V, C, ...) to (1, V C, ...), with the channels last in memory."""
    return views.movedim((0, 1), (-2, -1)).flatten(-2)[None].movedim(-1, 1)


def to_cameras_m(cameras: Sequence[Camera], grid: Grid, height_m: float, like: Tensor) -> Tensor:
    """(V, H, W, 3) from that height above each cell to each camera."""
    eyes_m = torch.tensor(np.array([camera.centre_m for camera in cameras]), device=like.device)
    points_m = torch.from_numpy(grid.world_points_m([height_m])[:, :, 0]).to(like.device)
    return eyes_m.float()[:, None, None] - points_m.float()


def rig_coordinates(cameras: Sequence[Camera], grid: Grid, like: Tensor) -> Tensor:
    """(H, W, 2) from the cameras' middle, in units of 20 m: alike in a patch and the whole map."""
    return to_cameras_m(cameras, grid, 0.0, like)[..., :2].mean(0) / -20


def level_strides(pyramid: Sequence[Tensor], stride: int) -> list[int]:
    return [round(stride * pyramid[0].shape[3] / level.shape[3]) for level in pyramid]
