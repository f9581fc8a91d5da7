"""When a limit counts as passed, and when no longer."""

from crowdtool.monitoring.states import ALARM, NO_LIMIT, OK, UNKNOWN

RELEASE, HOLD_S = 0.9, 5.0


class Alarm:
    """On as soon as an upper bound reaches the limit.

    Off once the bound has been seen to stay below `RELEASE` of the limit for `HOLD_S`. So losing
    sight of a zone never ends its alarm.
    """

    def __init__(self, limit: float | None) -> None:
        self.limit, self.on = limit, False
        self.calm_since_s: float | None = None

    def update(self, high: float, known: bool, time_s: float) -> str:
        """If the zone is not `known`, `high` comes from the part of it that is seen."""
        if self.limit is None:
            return NO_LIMIT
        if not (known and high < RELEASE * self.limit):
            self.calm_since_s = None
        elif self.calm_since_s is None:
            self.calm_since_s = time_s
        calmed = self.calm_since_s is not None and time_s - self.calm_since_s >= HOLD_S
        self.on = (self.on and not calmed) or high >= self.limit
        return ALARM if self.on else OK if known and high < self.limit else UNKNOWN
