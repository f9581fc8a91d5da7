"""From the uncertainty that Gauge predicts for each cell to an interval around a total."""

import math
from dataclasses import dataclass
from typing import Any

from crowdtool.geometry.uncertainty import Z_90

TYPICAL_L = 70.0  # a typical person: the unit in which volume and its uncertainty are learnt


@dataclass(frozen=True)
class Estimate:
    """With an interval meant to hold the truth 9 times in 10."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def widened(self, log_spread: float) -> Estimate:
        """By an independent error of scale, whose logarithm has that standard deviation."""
        if not log_spread:
            return self
        reach = Z_90 * log_spread
        if min(self.value, self.high) <= 0:
            return Estimate(self.value, self.low, self.high * math.exp(reach))
        under = math.log(self.value / self.low) if self.low > 0 else math.inf
        low = self.value * math.exp(-math.hypot(under, reach))
        high = self.value * math.exp(math.hypot(math.log(self.high / self.value), reach))
        return Estimate(self.value, low, high)


def spread(uncertainty: Any) -> Any:
    """The expected absolute error, in people, of a total whose cells sum to this uncertainty.

    Independent errors would grow as the square root, and a common bias in proportion.
    """
    return (uncertainty + 0.05) ** 0.75


def count_spread(noise: Any, bias: Any) -> Any:
    """As `spread`, from the variances that are each cell's own and the errors that all share."""
    return (noise + bias**2 + 0.01) ** 0.5


def half_width(margin: float, uncertainty: float) -> float:
    """Of the interval, in people. `margin` is the number of spreads that validation chose."""
    return float(margin * spread(uncertainty))


def interval(total: float, half: float) -> tuple[float, float]:
    return max(total - half, 0.0), total + half
