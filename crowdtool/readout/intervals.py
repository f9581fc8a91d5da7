"""From the uncertainty that Gauge predicts for each cell to an interval around a total."""

from typing import Any

TYPICAL_L = 70.0  # a typical person: the unit in which volume and its uncertainty are learnt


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
