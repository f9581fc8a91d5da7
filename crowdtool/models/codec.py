"""Labels to density maps, and density maps back to totals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.spacing import spacing
from crowdtool.ops import splat_gaussians
from crowdtool.readout import read_density
from crowdtool.registry import MODELS
from crowdtool.structures import QUANTITIES, GroundPeople, People, Prediction


@MODELS.register_module()
class DensityCodec:
    """Draws labelled points as density maps, and reads such maps as predictions.

    Maps that hold people or litres per cell.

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

    @property
    def field(self) -> str:
        """Where a `Prediction` keeps a map of this quantity."""
        return "density" if self.quantity == "count" else "volume_density"

    def decode(self, density: Tensor, grid: Grid) -> Prediction:
        """One (H, W) map, with its total."""
        maps: dict[str, Any] = {self.field: density.numpy(force=True)}
        return read_density(grid, **maps)
