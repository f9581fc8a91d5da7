"""Labels to density maps, and density maps back to totals and points."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.spacing import spacing
from crowdtool.ops import splat_gaussians
from crowdtool.registry import MODELS
from crowdtool.structures import QUANTITIES, GroundPeople, People, Prediction


@MODELS.register_module()
class DensityCodec:
    """Maps that hold people or litres per cell.

    Args:
        quantity: "count" puts 1 on each head, "head_volume" a person's litres on the head, and
            "part_volume" each keypoint's litres on that keypoint.
        sigma, radius: of the Gaussian, in cells of whichever grid is drawn.
        snap: move points to the centres of their cells first, as STEERER does.
        adaptive: if given, each sigma is this share of the mean distance to three neighbours.
    """

    def __init__(
        self,
        quantity: str,
        sigma: float = 4.0,
        radius: int | None = None,
        snap: bool = False,
        adaptive: float | None = None,
    ) -> None:
        self.quantity = check_choice("quantity", quantity, QUANTITIES)
        self.sigma, self.radius, self.snap, self.adaptive = sigma, radius, snap, adaptive
        middle = int(3 * sigma + 1) if radius is None else radius
        lone_point = torch.full((1, 2), middle + 0.5)
        kernel = splat_gaussians(
            lone_point,
            torch.ones(1),
            (2 * middle + 1,) * 2,
            sigma,
            radius=radius,
            backend="reference",
        )
        self.kernel_peak = float(kernel.max())

    def encode(
        self,
        labels: Sequence[People | GroundPeople],
        grids: Sequence[Grid],
        device: torch.device | str,
    ) -> list[Tensor]:
        """One (B, H, W) target per grid."""
        weighted = [people.weighted_points(self.quantity) for people in labels]
        return [self.draw(weighted, grid, device) for grid in grids]

    def draw(
        self,
        weighted: Sequence[tuple[np.ndarray, np.ndarray]],
        grid: Grid,
        device: torch.device | str,
        widen: float = 1.0,
    ) -> Tensor:
        """(B, H, W) from each sample's points and (M,) amounts, or (B, C, H, W) from (M, C)."""
        points, amounts = (np.concatenate(column) for column in zip(*weighted))
        owners = np.repeat(np.arange(len(weighted)), [len(weights) for _, weights in weighted])
        cells = np.floor(grid.to_cells(points)) + 0.5 if self.snap else grid.to_cells(points)
        sigma: float | Tensor = self.sigma
        if self.adaptive is not None:
            apart = np.concatenate([spacing(at) for at, _ in weighted]) / grid.cell
            sigma = torch.as_tensor(self.adaptive * apart, device=device).clamp(min=0.1)
        return splat_gaussians(
            torch.as_tensor(cells, dtype=torch.float32, device=device),
            torch.as_tensor(amounts, dtype=torch.float32, device=device),
            grid.size,
            widen * sigma,
            radius=self.radius,
            batch_index=torch.as_tensor(owners, device=device),
            batch_size=len(weighted),
        )

    def decode(self, density: Tensor, grid: Grid) -> Prediction:
        """The total of one (H, W) map."""
        prediction = Prediction(density=density.cpu().numpy(), cell=grid.cell)
        if self.quantity == "count":
            prediction.count = float(density.sum())
        else:
            prediction.volume_l = float(density.sum())
        return prediction

    def peaks(self, density: Tensor, grid: Grid, threshold: float, block: int) -> np.ndarray:
        """(M, 2) local maxima of a count map, in the grid's unit.

        A peak must reach `threshold` times the highest value in its `block` x `block` cells,
        kept between `threshold` and 0.3 times the peak that a lone person makes.
        """
        height, width = density.shape
        highest = F.max_pool2d(density[None], block, ceil_mode=True)[0]
        floor = (threshold * highest).clamp(threshold * self.kernel_peak, 0.3 * self.kernel_peak)
        floor = floor.repeat_interleave(block, 0).repeat_interleave(block, 1)[:height, :width]
        is_peak = (density == F.max_pool2d(density[None], 3, 1, 1)[0]) & (density >= floor)
        return grid.from_cells(is_peak.nonzero().flip(1).cpu().numpy() + 0.5)
