"""When a limit counts as reached, and when no longer."""

import math

from crowdtool.monitoring.states import ALARM, OK, UNKNOWN, WARNING

HOLD_S = 2.0
RELEASE, CALM_S = 0.9, 5.0
_WORSE_RISK, _CLEARED = 0.12, 0.25
_LESS_SEEN = 0.005


class Hold:
    """On once a condition has lasted `hold_s`, and off once all has been calm for `CALM_S`.

    A dip takes its own length off the time held, so noise delays it but cannot keep it off.
    """

    def __init__(self, hold_s: float, on: bool = False) -> None:
        self.hold_s, self.on = hold_s, on
        self._held_s, self._was_over = 0.0, False
        self._last_s: float | None = None
        self._calm_since_s: float | None = None

    def update(self, over: bool, calm: bool, time_s: float) -> bool:
        step_s = 0.0 if self._last_s is None else time_s - self._last_s
        held_s = self._held_s + (step_s if self._was_over else -step_s)
        self._held_s = min(max(held_s, 0), self.hold_s)
        self._last_s, self._was_over = time_s, over
        if not calm:
            self._calm_since_s = None
        elif self._calm_since_s is None:
            self._calm_since_s = time_s
        # The reading nearest to the end of the hold decides, so slow readings add little delay.
        if over and self._held_s + step_s / 2 >= self.hold_s:
            self.on = True
        elif self.on and self._calm_since_s is not None and time_s - self._calm_since_s >= CALM_S:
            self.on, self._held_s = False, 0.0
        return self.on


class _Level(Hold):
    """A hold on one figure, which ends only in a view as good as its best since it came on."""

    def __init__(self, limit: float, hold_s: float) -> None:
        super().__init__(hold_s)
        self.limit = limit
        self._least_risk, self._most_seen = math.inf, 1.0  # for one that a restart turns on

    def follow(self, figure: float, known: bool, time_s: float, risk: float, seen: float) -> None:
        if not self.on:
            self._least_risk, self._most_seen = math.inf, seen
        # Or a zone that is never wholly in view could not end an alarm, nor start the next.
        in_view = known or seen > max(self._most_seen - _LESS_SEEN, 0)
        release = _CLEARED if risk > self._least_risk + _WORSE_RISK else RELEASE
        self.update(figure >= self.limit, in_view and figure < release * self.limit, time_s)
        self._least_risk = min(self._least_risk, risk if in_view else math.inf)
        self._most_seen = max(self._most_seen, 1.0 if known else seen)


class Alarm:
    """One limit's state: a warning by the upper bound, and an alarm by the estimate.

    Each ends once its figure has been seen to stay below `RELEASE` of the limit. So losing sight
    of a zone ends neither. Nor does a crowd that only thins while the picture gets worse, since
    one that really leaves makes the picture easier to read.
    """

    def __init__(self, limit: float, hold_s: float = HOLD_S) -> None:
        self.limit, self.state = limit, UNKNOWN
        self.holds = {WARNING: _Level(limit, hold_s), ALARM: _Level(limit, hold_s)}

    def update(
        self,
        value: float,
        high: float,
        known: bool,
        time_s: float,
        risk: float = 0.0,
        seen_share: float = 0.0,
    ) -> str:
        """If the zone is not `known`, the figures come from the share of it that is seen."""
        known = known and not math.isnan(value + high)
        warning, alarm = self.holds[WARNING], self.holds[ALARM]
        alarm.follow(value, known, time_s, risk, seen_share)
        warning.follow(high, known, time_s, risk, seen_share)
        # A zone that comes into view at its limit was never seen to be safe, so it does not wait.
        warning.on |= alarm.on or (self.state == UNKNOWN and known and high >= self.limit)
        self.state = ALARM if alarm.on else WARNING if warning.on else OK if known else UNKNOWN
        return self.state
