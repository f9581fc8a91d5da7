"""People's measurements: what Gauge finds of each body, and what it learns them from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np


class BodyCrops(NamedTuple):
    """N people of one crowd, as `crowdtool.readout.bodies` cuts and describes them."""

    images: np.ndarray  # (N, H, W, 3) uint8
    cues: np.ndarray  # (N, K) what the camera adds
    truth: np.ndarray  # (N, 5) as `readout.bodies.MEASURES` names them
    above_rad: np.ndarray  # (N,) as in `Bodies`


@dataclass(frozen=True)
class Bodies:
    """A row for each person found in an image. Their heads are the prediction's `points`.

    A spread is the expected absolute error: relative for a size, and in pixels for the feet.
    """

    foot_px: np.ndarray  # (M, 2) the ground under the person, whether or not it shows
    px_per_m: np.ndarray  # (M,) at the head
    height_m: np.ndarray  # (M,) when standing
    volume_l: np.ndarray  # (M,) of the whole body
    above_rad: np.ndarray  # (M,) the angle at which the camera looks down on their middle, or NaN
    above_spread_rad: np.ndarray  # (M,)
    foot_spread_px: np.ndarray  # (M,)
    scale_spread: np.ndarray  # (M,)
    height_spread: np.ndarray  # (M,)
    volume_spread: np.ndarray  # (M,)
    crowd_spread: float  # of the mean of `volume_l`
    position_m: np.ndarray | None = None  # (M, 2) in the world, given a camera

    def scaled(self, factor: float) -> Bodies:
        """For the same image, `factor` times as large."""
        return replace(
            self,
            foot_px=factor * self.foot_px,
            px_per_m=factor * self.px_per_m,
            foot_spread_px=factor * self.foot_spread_px,
        )
