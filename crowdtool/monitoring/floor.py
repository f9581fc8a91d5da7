"""How well the cameras see each cell of the floor, and what a crowd hides from them there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from crowdtool.geometry import Grid
from crowdtool.monitoring.site import CELL_M, SiteCamera, within

LEAST_PX_PER_M = 15.0  # people who look smaller are beyond what the model has learnt
# Of `crowding_terms`, as `python benchmarks/monitor.py fit` gives them.
HIDDEN = (0.0082, 0.0722)


def steepness(mounted: SiteCamera, ground: Grid, size: tuple[int, int]) -> np.ndarray:
    """(H, W) the sine of the angle at which a camera looks down on each cell's heads, at least 0.1.

    It is 0 unless an image of that `size` shows chest and head there, large enough to count.
    """
    camera, points_m = mounted.camera.resized(size), ground.world_points_m([1.0, 1.65])
    _, depths_m, in_frame = camera.locate(points_m)
    seen = in_frame.all(2) & (depths_m[..., 0] * LEAST_PX_PER_M < abs(camera.intrinsics[1, 1]))
    for corners_m in mounted.blind_m:
        seen &= ~within(shapely.Polygon(corners_m[:, :2]), points_m[:, :, 0])
    rays_m = camera.centre_m - points_m[:, :, 1]
    return seen * (rays_m[..., 2] / (np.linalg.norm(rays_m, axis=2) + 1e-9)).clip(min=0.1)


@dataclass(frozen=True)
class Maps:
    """Per cell of the ground. `doubts` (2, H, W) and `margins` are as `read_out` has them."""

    people: np.ndarray
    kg: np.ndarray
    doubts: np.ndarray
    margins: Sequence[float]
    sight: np.ndarray  # the sum of the cameras' `steepness`

    @property
    def seen(self) -> np.ndarray:
        return self.sight > 0

    def crowding_terms(self) -> np.ndarray:
        """(2, H, W): the people per m² around each cell, squared; and how poor its sight is."""
        around = (cv2.GaussianBlur(self.people, (0, 0), 0.6 / CELL_M) / CELL_M**2).clip(0, 5)
        return np.stack([around**2, 1 / self.sight.clip(min=0.25)])

    def with_hidden(self, coefficients: Sequence[float] = HIDDEN) -> "Maps":
        """The model reads a tight crowd too thin, since heads hide heads. This adds them back."""
        terms = self.crowding_terms()
        gain = 1 + (np.reshape(coefficients, (-1, 1, 1)) * terms).sum(0)
        # It is too sure there, and with poor sight. These widenings suit seeds 1 to 3.
        wider = (1 + np.multiply.outer((0.04, 0.02), terms[0])) * self.sight.clip(0.25, 1) ** -0.3
        doubts = gain * wider * self.doubts
        return replace(self, people=gain * self.people, kg=gain * self.kg, doubts=doubts)
