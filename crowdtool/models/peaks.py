"""The rules of `crowdtool.readout.peaks`, as components that a config can choose."""

from typing import Any

import numpy as np
from torch import nn

from crowdtool.geometry import Grid
from crowdtool.models.threshold import Threshold
from crowdtool.readout.peaks import Peaks, find_peaks
from crowdtool.registry import MODELS


class PeakRule(nn.Module):
    """Points from a map of people per cell. Lengths are in the grid's unit."""

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `find_peaks`."""
        raise NotImplementedError

    def forward(self, density: np.ndarray, grid: Grid) -> Peaks:
        return find_peaks(density, grid, **self.settings)


@MODELS.register_module()
class RelativePeaks(PeakRule):
    """As published: cells above `threshold` of the map's range, thinned to `radius` apart."""

    def __init__(self, threshold: float = 0.2, radius: float = 0.5) -> None:
        super().__init__()
        self.threshold, self.radius = threshold, radius

    @property
    def settings(self) -> dict[str, Any]:
        return {"rule": "relative", "threshold": self.threshold, "radius": self.radius}


@MODELS.register_module()
class MassPeaks(PeakRule):
    """Local maxima with at least `threshold` of a person nearby, thinned to `radius` apart.

    Nearby mass is weighted by a Gaussian of peak 1 and deviation `window`, so the threshold means
    the same in every frame, for sharp and for smooth maps. A `threshold` of None is chosen on
    validation.
    """

    def __init__(
        self, threshold: float | None = 0.06, radius: float = 0.4, window: float = 0.1
    ) -> None:
        super().__init__()
        self.threshold, self.radius, self.window = Threshold(threshold, 0.06), radius, window

    @property
    def settings(self) -> dict[str, Any]:
        lengths = {"radius": self.radius, "window": self.window}
        return {"rule": "mass", "threshold": self.threshold.value, **lengths}


@MODELS.register_module(["BasinPeaks", "HillPeaks"])  # stored models may give either name
class BasinPeaks(PeakRule):
    """The centres of mass of a map's basins, one for each person. They fall between cells too."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"rule": "basin"}
