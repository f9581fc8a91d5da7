"""How well the cameras see each cell of the floor, and what a crowd hides from them there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.polygons import inside_any
from crowdtool.monitoring.site import CELL_M, SiteCamera
from crowdtool.readout import LEAST_PX_PER_M, SEEN_HEIGHTS_M, TYPICAL_L, half_width, seen_cells

HEAD_M = SEEN_HEIGHTS_M[1]
FARTHEST_M = 45.0  # the model reads a crowd beyond this at half its density, or less
HIDDEN = 0.0304  # per unit of `occlusion`, from `python benchmarks/monitor.py fit`
MASS_SPREAD = 0.27  # one person's deviation from the mean mass, as a share of it


def sight_of(mounted: SiteCamera, ground: Grid, size: tuple[int, int]) -> np.ndarray:
    """(3, H, W) a camera's steepness at each cell; and that times the x and y of the way to it.

    Steepness is the sine of the angle at which it looks down on heads there, and at least 0.1.
    It is 0 at the cells that an image of that `size` does not show, and beyond `FARTHEST_M`.
    """
    camera = mounted.camera.resized(size)
    seen = seen_cells(camera, ground, mounted.blind_m)
    if mounted.blind_px:
        bodies_px = mounted.camera.project(ground.world_points_m(SEEN_HEIGHTS_M))[0]
        seen &= ~inside_any(mounted.blind_px, bodies_px).any(2)
    rays_m = camera.centre_m - ground.world_points_m([HEAD_M])[:, :, 0]
    distance_m = np.linalg.norm(rays_m, axis=2) + 1e-9
    steepness = (seen & (distance_m <= FARTHEST_M)) * (rays_m[..., 2] / distance_m).clip(min=0.1)
    bearing = np.arctan2(rays_m[..., 1], rays_m[..., 0])
    return np.stack([steepness, steepness * np.cos(bearing), steepness * np.sin(bearing)])


def unfamiliarity(camera: Camera, ground: Grid) -> np.ndarray:
    """(H, W) the share by which a reading may be off because the model has met few such views.

    They are views from afar, from overhead or along the heads, and those with few pixels.
    """
    heads_m = ground.world_points_m([HEAD_M])[:, :, 0]
    rays_m = camera.centre_m - heads_m
    distance_m = np.linalg.norm(rays_m, axis=2) + 1e-9
    down_deg = np.degrees(np.arcsin(rays_m[..., 2] / distance_m))
    px_per_m = abs(camera.intrinsics[1, 1]) / camera.project(heads_m)[1].clip(1e-3)
    far = np.interp(distance_m, (18, FARTHEST_M), (0, 1))
    angle = np.interp(down_deg, (2, 12, 55, 80), (0.5, 0, 0, 0.8))
    return np.sqrt(far**2 + angle**2 + np.interp(px_per_m, (LEAST_PX_PER_M, 25), (0.2, 0)) ** 2)


@dataclass(frozen=True)
class Maps:
    """Per cell of the ground. `uncertainty` and `margins` are as `read_out` has them."""

    DOUBTS: ClassVar[int] = 2  # layers of `uncertainty`

    people: np.ndarray
    kg: np.ndarray
    uncertainty: np.ndarray
    margins: Sequence[float]
    sight: np.ndarray  # the sum of the cameras' `sight_of`
    risk: np.ndarray  # the share of the people nearby by which it may err, beyond `uncertainty`

    @classmethod
    def blank(cls, size: tuple[int, int], margins: Sequence[float]) -> Maps:
        """Of floor that no camera sees."""
        zeros = np.zeros((6 + cls.DOUBTS, *size))
        return cls(zeros[0], zeros[1], zeros[6:], margins, zeros[2:5], zeros[5])

    def _layers(self) -> dict[str, np.ndarray]:
        return {name: layer for name, layer in vars(self).items() if name != "margins"}

    def window(self, window: tuple[slice, slice]) -> Maps:
        layers: dict[str, Any] = {k: v[(..., *window)] for k, v in self._layers().items()}
        return replace(self, **layers)

    def filled(self, other: Maps) -> Maps:
        """With `other` wherever this is unseen."""
        layers: dict[str, Any] = {
            k: np.where(self.seen, v, vars(other)[k]) for k, v in self._layers().items()
        }
        return replace(self, **layers)

    @property
    def seen(self) -> np.ndarray:
        return self.sight[0] > 0

    def half_widths(self, weights: np.ndarray) -> tuple[float, float]:
        """Of the intervals of the people and the kg, in (H, W) shares of the cells."""
        people, typical = map(half_width, self.margins, (weights * self.uncertainty).sum((1, 2)))
        return people, TYPICAL_L * typical

    def _around(self) -> np.ndarray:
        return (cv2.GaussianBlur(self.people, (0, 0), 0.6 / CELL_M) / CELL_M**2).clip(0, 5)

    def occlusion(self) -> np.ndarray:
        """(H, W) the people per m² a metre nearer the cameras, over their steepness."""
        offsets = self.sight[1:] / (self.sight[0] + 1e-9) / CELL_M
        at = np.indices(self.people.shape) + offsets[::-1]
        ahead = map_coordinates(self._around(), at, order=1, mode="nearest")
        return ahead / self.sight[0].clip(0.25, 0.75)

    def with_hidden(self, hidden: float = HIDDEN) -> Maps:
        """The model reads a tight crowd too thin, since heads hide heads. This adds them back."""
        gain = 1 + hidden * self.occlusion()
        # It is also too sure there, and with poor sight. These widenings are from validation sites.
        crowded = 1 + np.multiply.outer((0.04, 0.02), self._around() ** 2)
        wider = gain * crowded * self.sight[0].clip(0.25, 1) ** -0.3 * self.uncertainty
        return replace(self, people=gain * self.people, kg=gain * self.kg, uncertainty=wider)
