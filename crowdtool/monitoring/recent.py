"""The latest changes of state and trends of one run, in bounded memory."""

import re
from collections import Counter, deque
from typing import Any

from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.states import ALARM, NO_LIMIT, OK, STARTING, UNKNOWN

MOST_POINTS, MOST_EVENTS = 600, 500
_ALARMS = {"density_alarm": "density", "load_alarm": "load", "sight_alarm": "sight"}
_TRENDS = "people_per_m2", "kn_per_m2"


def _is_alarm(event: dict[str, Any]) -> bool:
    """Whether it starts or ends an alarm for a limit."""
    return event["kind"] in ("density", "load") and ALARM in (event["state"], event["before"])


class Recent:
    """What `/api/history` gives, and the events that the command prints."""

    def __init__(self) -> None:
        self.readings = 0
        self.trends: dict[str, deque[dict[str, Any]]] = {}
        self.events: list[dict[str, Any]] = []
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
        before = self.states.get((kind, name), OK)
        changed = state != before
        told = set() if changed else self._told.get((kind, name), set())
        if changed or (gist and gist not in told):
            self.news.append(
                {
                    "time": reading.time,
                    "time_s": reading.time_s,
                    "name": name,
                    "kind": kind,
                    "state": state,
                    "before": before,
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
            blind = zone["sight_alarm"] != OK
            point = {"time_s": reading.time_s, "blind": blind} | {
                key: None if blind else [zone[key + end] for end in ("", "_low", "_high")]
                for key in _TRENDS
            }
            self.trends.setdefault(name, deque(maxlen=MOST_POINTS)).append(point)
        self.readings += 1
        self.events += self.news
        if (surplus := len(self.events) - MOST_EVENTS) > 0:
            # Other events go first, so that a camera which comes and goes displaces no alarm.
            order = sorted(range(len(self.events)), key=lambda n: _is_alarm(self.events[n]))
            self.events = [self.events[n] for n in sorted(order[surplus:])]

    def record(self) -> dict[str, Any]:
        """A copy that later readings leave alone."""
        return {
            "readings": self.readings,
            "trends": {name: list(trend) for name, trend in self.trends.items()},
            "events": list(self.events),
            "tallies": {name: dict(tally) for name, tally in self.tallies.items()},
        }
