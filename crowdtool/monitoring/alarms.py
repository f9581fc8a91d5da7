"""When a limit counts as passed, and when no longer."""

import math

from crowdtool.monitoring.states import ALARM, NO_LIMIT, OK, UNKNOWN

RELEASE, HOLD_S = 0.9, 5.0
_WORSE_RISK, _CLEARED = 0.12, 0.25


class Alarm:
    """On as soon as an upper bound reaches the limit.

    Off once the bound has been seen to stay below `RELEASE` of the limit for `HOLD_S`. So losing
    sight of a zone never ends its alarm. Nor does a crowd that only thins while the picture gets
    worse, since one that really leaves makes the picture easier to read.
    """

    def __init__(self, limit: float | None) -> None:
        self.limit, self.on, self.least_risk = limit, False, math.inf
        self.calm_since_s: float | None = None

    def update(self, high: float, known: bool, time_s: float, risk: float = 0.0) -> str:
        """If the zone is not `known`, `high` comes from the part of it that is seen."""
        if self.limit is None:
            return NO_LIMIT
        release = RELEASE if risk <= self.least_risk + _WORSE_RISK else _CLEARED
        if not (known and high < release * self.limit):
            self.calm_since_s = None
        elif self.calm_since_s is None:
            self.calm_since_s = time_s
        calmed = self.calm_since_s is not None and time_s - self.calm_since_s >= HOLD_S
        self.on = (self.on and not calmed) or high >= self.limit
        self.least_risk = min(self.least_risk, risk if known else math.inf) if self.on else math.inf
        return ALARM if self.on else OK if known and high < self.limit else UNKNOWN
