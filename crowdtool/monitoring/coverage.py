"""What one camera's picture is worth on each cell of the floor."""

from typing import NamedTuple

import numpy as np

from crowdtool.geometry import Grid
from crowdtool.monitoring.floor import sight_of, unfamiliarity
from crowdtool.monitoring.sight import Verdict
from crowdtool.monitoring.site import SiteCamera

_USUALLY_OBSCURED = 0.05  # of a sound picture of a crowd


class Coverage(NamedTuple):
    """Per cell of one ground."""

    sight: np.ndarray  # as `sight_of` gives it, and 0 where `hidden`
    hidden: np.ndarray  # in its frame, but not in its picture
    risk: np.ndarray  # the share of the people by which the model may err, beyond its uncertainty


class GroundInView:
    """How one camera looks on one ground, with pictures of one size."""

    def __init__(self, mounted: SiteCamera, ground: Grid, size: tuple[int, int]) -> None:
        camera = mounted.camera.resized(size)
        self.sight, self.risk = sight_of(mounted, ground, size), unfamiliarity(camera, ground)
        self.at = np.nan_to_num(camera.project(ground.world_points_m([1.2, 1.6]))[0] / size[::-1])
        self.at = self.at.clip(0, 0.9999)  # chests and heads, as shares of the width and height

    def coverage(self, verdict: Verdict) -> Coverage:
        cols, rows = np.moveaxis((self.at * verdict.hidden.shape[::-1]).astype(int), -1, 0)
        hidden = verdict.hidden[rows, cols].any(2) & (self.sight[0] > 0)
        obscured = (verdict.obscured[rows, cols].mean(2) - _USUALLY_OBSCURED).clip(0, 0.6)
        # Twice the share, since the people around what is obscured are harder to find as well.
        return Coverage(self.sight * ~hidden, hidden, self.risk + 2 * obscured / (1 - obscured))
