"""From the states in each reading to episodes that start and end."""

import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crowdtool.monitoring.alarms import Hold
from crowdtool.monitoring.history import Record
from crowdtool.monitoring.kinds import CAMERA, SIGHT
from crowdtool.monitoring.states import ALARM, FAULT, OK, STARTING, WARNING

if TYPE_CHECKING:
    from crowdtool.monitoring.monitor import Reading

_Key = tuple[str, str, str]  # level, kind and name
REMOVED = "It ended because it is no longer in the site file."


class Episodes:
    """Keeps the table of episodes, and carries on those that an earlier run left open."""

    def __init__(self, db: sqlite3.Connection, hold_s: float) -> None:
        self.db, self.hold_s = db, hold_s
        rows = db.execute("SELECT * FROM episodes WHERE end_s IS NULL")
        self.open = {(row["level"], row["kind"], row["name"]): dict(row) for row in rows}
        self._faults: dict[_Key, Hold] = {}

    def _fault(self, key: _Key, state: str, time_s: float) -> bool:
        """It is held like an alarm, so a camera that comes and goes makes one episode."""
        hold = self._faults.setdefault(key, Hold(self.hold_s, key in self.open))
        return hold.update(state not in (OK, STARTING), state == OK, time_s)

    def _conditions(self, reading: Reading) -> Iterator[tuple[_Key, bool, Record]]:
        """All that can be an episode: whether it is on, and its value, limit or cause."""
        for name, zone in reading.zones.items():
            for kind, own in zone["limits"].items():
                yield (ALARM, kind, name), own["state"] == ALARM, own
                yield (WARNING, kind, name), own["state"] in (WARNING, ALARM), own
            key = FAULT, SIGHT, name
            yield key, self._fault(key, zone["sight_alarm"], reading.time_s), {}
        for name, state in reading.cameras.items():
            key, cause = (FAULT, CAMERA, name), reading.causes.get(name)
            cause = None if state in (OK, STARTING) else f"{state}: {cause}" if cause else state
            yield key, self._fault(key, state, reading.time_s), {"cause": cause}

    def _start(self, key: _Key, at_s: float, now: Record) -> Record:
        [row] = self.db.execute(
            'INSERT INTO episodes (level, kind, name, start_s, "limit", cause) '
            "VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
            (*key, at_s, now.get("limit"), now.get("cause")),
        )
        self.open[key] = dict(row)
        return self.open[key]

    def _set(self, episode: Record, **fields: Any) -> Record:
        """It is read back, since another thread may have acknowledged it."""
        changes = ", ".join(f"{field} = ?" for field in fields)
        query = f"UPDATE episodes SET {changes} WHERE id = ? RETURNING *"
        for row in self.db.execute(query, (*fields.values(), episode["id"])):
            episode.update(row)
        return episode

    def add(self, reading: Reading, at_s: float) -> list[Record]:
        """Returns the episodes that it started or ended."""
        changed, removed = [], set(self.open)
        for key, on, now in self._conditions(reading):
            removed.discard(key)
            if on and key not in self.open:
                changed.append(self._start(key, at_s, now))
            if (episode := self.open.get(key)) is None:
                continue
            if not on:
                changed.append(self._set(self.open.pop(key), end_s=at_s))
            elif (value := now.get("value")) is not None and value > (episode["peak"] or -1):
                self._set(episode, peak=value, peak_s=at_s)
        return changed + [self._set(self.open.pop(k), end_s=at_s, cause=REMOVED) for k in removed]
