"""When a figure that is rising would reach its limit."""

from collections import deque
from statistics import fmean

import numpy as np

STEP_S, STEPS = 5.0, 12  # neighbouring readings share their errors, so means are fitted
HORIZON_S = 600.0
_LEAST_STEPS, _RECENT_STEPS = 4, 3
_LEAST_RISE, _CLEAR = 0.08, 4.0  # a share of the limit, and standard errors of the slope


def _line(points: np.ndarray) -> tuple[float, float, float]:
    """Through (N, 2) times and values: its slope, the slope's error, and its last value."""
    times_s, values = (points - points.mean(0)).T
    slope = times_s @ values / (times_s @ times_s)
    error = np.sqrt(
        ((values - slope * times_s) ** 2).sum() / (len(points) - 2) / (times_s @ times_s)
    )
    return slope, error, points[:, 1].mean() + slope * times_s[-1]


class Forecast:
    """A straight line through the last minute, if that rises clearly and is rising still."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._step: list[tuple[float, float]] = []
        self._means: deque[tuple[float, ...]] = deque(maxlen=STEPS)
        self._reached_s: float | None = None

    def _fit(self) -> float | None:
        if len(means := np.array(self._means)) < _LEAST_STEPS:
            return None
        (slope, error, _), (lately, _, last) = _line(means), _line(means[-_RECENT_STEPS:])
        rises = slope > _CLEAR * error and slope * np.ptp(means[:, 0]) >= _LEAST_RISE * self.limit
        if not rises or lately < slope / 4:
            return None
        return float(means[-1, 0] + (self.limit - last) / slope)

    def update(self, value: float | None, time_s: float) -> float | None:
        """The seconds that are left. `value` is None while the zone is not seen."""
        if value is None:
            return None
        if self._step and time_s - self._step[0][0] >= STEP_S:
            if time_s - self._step[-1][0] > STEP_S * STEPS:
                self._means.clear()
            else:
                self._means.append(tuple(map(fmean, zip(*self._step))))
            self._step, self._reached_s = [], self._fit()
        self._step.append((time_s, value))
        if self._reached_s is None or value >= self.limit or self._reached_s - time_s > HORIZON_S:
            return None
        return float(round(max(self._reached_s - time_s, 0)))
