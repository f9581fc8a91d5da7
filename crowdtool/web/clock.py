"""Times as a report writes them: in this machine's time zone, or into an undated recording."""

import math
from dataclasses import dataclass
from datetime import datetime

_DAY_S = 86_400
_STEPS_S = 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10_800, 21_600, 43_200, _DAY_S


def duration(seconds: float) -> str:
    minutes, rest_s = divmod(round(seconds), 60)
    if not minutes:
        return f"{round(seconds, 1 if seconds < 10 else 0):g} s"
    if minutes < 60:
        return f"{minutes} min {rest_s} s".removesuffix(" 0 s")
    return f"{minutes // 60:,} h {minutes % 60} min".removesuffix(" 0 min")


def local(at_s: float) -> datetime:
    return datetime.fromtimestamp(round(at_s, 3)).astimezone()


@dataclass(frozen=True)
class Clock:
    """For a period on the history's clock. `zero_s` is when that read 0, or None if not known."""

    from_s: float
    to_s: float
    zero_s: float | None

    def _written(self, at_s: float, form: str) -> str:
        if self.zero_s is not None:
            return local(self.zero_s + at_s).strftime(form).removeprefix("0" * (form[1] == "d"))
        minutes, seconds = divmod(int(at_s), 60)
        return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"

    def time(self, at_s: float) -> str:
        """With its day, unless it and all of the period are on one."""
        days = {self._written(s, "%F") for s in (at_s, self.from_s, self.to_s)}
        return self._written(at_s, "%H:%M:%S" if len(days) == 1 else "%d %b %H:%M:%S")

    def period(self) -> str:
        start, end = (self._written(s, "%d %B %Y, %H:%M:%S") for s in (self.from_s, self.to_s))
        if self.zero_s is None:
            return f"From {start} to {end} into the recording"
        end = end.removeprefix(start[:-8])
        one, other = (self._written(s, "%:z") for s in (self.from_s, self.to_s))
        return f"{start}{f' (UTC{one})' * (one != other)} to {end} (UTC{other})"

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Round times, and their labels."""
        least_s = (self.to_s - self.from_s) / most
        step_s = next((s for s in _STEPS_S if s >= least_s), math.ceil(least_s / _DAY_S) * _DAY_S)
        shift_s = 0.0
        if self.zero_s is not None:
            shift_s = self.zero_s + local(self.zero_s + self.from_s).utcoffset().total_seconds()  # type: ignore[union-attr]
        first, last = (math.ceil((s + shift_s) / step_s) for s in (self.from_s, self.to_s))
        form = "%H:%M:%S" if step_s < 60 else "%H:%M" if step_s < 21_600 else "%d %b %H:%M"
        # Half a day on, a date is right in summer time too.
        form, late_s = ("%d %b", _DAY_S / 2) if step_s >= _DAY_S else (form, 0)
        times_s = (n * step_s - shift_s for n in range(first, last))
        return [(s, self._written(s + late_s * (self.zero_s is not None), form)) for s in times_s]
