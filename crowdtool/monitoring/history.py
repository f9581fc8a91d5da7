"""What a page shows of the past, in bounded memory."""

import re
from collections import Counter, deque
from typing import Any

from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.states import ALARM, NO_LIMIT, OK, STARTING, UNKNOWN

MOST_POINTS, MOST_EVENTS = 600, 500
_ALARMS = {"density_alarm": "density", "load_alarm": "load", "sight_alarm": "sight"}
_TRENDS = "people_per_m2", "kn_per_m2"


def _worse(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Two points of a trend as one, which hides neither's peak nor its blindness."""
    merged = {key: max(first[key], second[key], key=lambda e: e[2] if e else -1) for key in _TRENDS}
    return second | merged | {"blind": first["blind"] or second["blind"]}


class History:
    """With `whole`, trends are thinned as they grow. Otherwise the oldest points are dropped."""

    def __init__(self, whole: bool) -> None:
        self.whole, self.stride, self.readings = whole, 1, 0
        self.trends: dict[str, list[dict[str, Any]]] = {}
        self.events: deque[dict[str, Any]] = deque(maxlen=MOST_EVENTS)
        self.news: list[dict[str, Any]] = []  # the events of the last reading
        self.states: dict[tuple[str, str], str] = {}
        self._told: dict[tuple[str, str], set[str]] = {}  # the causes of each present state
        self.tallies: dict[str, Counter] = {}  # of each zone's readings, by "density alarm" etc.

    def _note(
        self, reading: Reading, kind: str, name: str, state: str, cause: str | None = None
    ) -> None:
        """An event is a new state, or a new cause of the same fault."""
        if state in (NO_LIMIT, STARTING):
            return
        gist = re.sub(r"[\d.,]+", "", cause or "")  # a delay that grows is not a new cause
        changed = state != self.states.get((kind, name), OK)
        told = set() if changed else self._told.get((kind, name), set())
        if changed or (gist and gist not in told):
            self.news.append(
                {
                    "time": reading.time,
                    "time_s": reading.time_s,
                    "name": name,
                    "kind": kind,
                    "state": state,
                    "cause": cause,
                }
            )
        self.states[kind, name], self._told[kind, name] = state, told | {gist}

    def add(self, reading: Reading) -> None:
        self.news = []
        for name, state in reading.cameras.items():
            self._note(reading, "camera", name, state, reading.causes.get(name))
        for name, zone in reading.zones.items():
            for key, kind in _ALARMS.items():
                if (zone[key], zone["sight_alarm"]) != (UNKNOWN, STARTING):
                    self._note(reading, kind, name, zone[key])
            self.tallies.setdefault(name, Counter()).update(
                k for key, k in _ALARMS.items() if zone[key] == ALARM
            )
            blind, trend = zone["sight_alarm"] != OK, self.trends.setdefault(name, [])
            point = {"time_s": reading.time_s, "blind": blind} | {
                key: None if blind else [zone[key + end] for end in ("", "_low", "_high")]
                for key in _TRENDS
            }
            trend.append(_worse(trend.pop(), point) if self.readings % self.stride else point)
        self.readings += 1
        self.events += self.news
        if self.whole and self.readings == self.stride * MOST_POINTS:
            self.stride *= 2
            self.trends = {
                name: list(map(_worse, t[::2], t[1::2])) for name, t in self.trends.items()
            }
        elif not self.whole:
            self.trends = {name: trend[-MOST_POINTS:] for name, trend in self.trends.items()}

    def record(self) -> dict[str, Any]:
        """A copy that later readings leave alone."""
        return {
            "readings": self.readings,
            "trends": {name: list(trend) for name, trend in self.trends.items()},
            "events": list(self.events),
            "tallies": {name: dict(tally) for name, tally in self.tallies.items()},
        }
