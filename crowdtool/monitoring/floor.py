"""How well the cameras see each cell of the floor, and what the model finds there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crowdtool.geometry import Grid
from crowdtool.monitoring.site import SiteCamera
from crowdtool.readout import SEEN_HEIGHTS_M, seen_cells

HEAD_M = SEEN_HEIGHTS_M[1]


def sight_of(mounted: SiteCamera, ground: Grid, size: tuple[int, int]) -> np.ndarray:
    """(H, W) the sine of the angle at which a camera looks down on heads, and at least 0.1.

    It is 0 at the cells that an image of that `size` does not show.
    """
    camera = mounted.camera.resized(size)
    rays_m = camera.centre_m - ground.world_points_m([HEAD_M])[:, :, 0]
    steepness = (rays_m[..., 2] / (np.linalg.norm(rays_m, axis=2) + 1e-9)).clip(min=0.1)
    return steepness * seen_cells(camera, ground, mounted.blind_m)


@dataclass(frozen=True)
class Maps:
    """Per cell of the ground. `uncertainty` and `margins` are as `read_out` has them."""

    people: np.ndarray
    kg: np.ndarray
    uncertainty: np.ndarray
    margins: Sequence[float]
    sight: np.ndarray  # the sum of the cameras' `sight_of`
    risk: np.ndarray  # the share of the people nearby by which it may err, beyond `uncertainty`

    @classmethod
    def blank(cls, size: tuple[int, int], margins: Sequence[float]) -> "Maps":
        """Of floor that no camera sees."""
        zeros = np.zeros((6, *size))
        return cls(zeros[0], zeros[1], zeros[2:4], margins, zeros[4], zeros[5])

    def _layers(self) -> dict[str, np.ndarray]:
        return {name: layer for name, layer in vars(self).items() if name != "margins"}

    def window(self, window: tuple[slice, slice]) -> "Maps":
        layers: dict[str, Any] = {k: v[(..., *window)] for k, v in self._layers().items()}
        return replace(self, **layers)

    def filled(self, other: "Maps") -> "Maps":
        """With `other` wherever this is unseen."""
        layers: dict[str, Any] = {
            k: np.where(self.seen, v, vars(other)[k]) for k, v in self._layers().items()
        }
        return replace(self, **layers)

    @property
    def seen(self) -> np.ndarray:
        return self.sight > 0
