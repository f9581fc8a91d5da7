"""Writes each reading to the history, with its episodes and their messages, in one commit."""

import json
import sqlite3
from collections import deque
from contextlib import suppress
from statistics import median_low
from typing import TYPE_CHECKING, Any

from crowdtool.monitoring import tables
from crowdtool.monitoring.episodes import Episodes
from crowdtool.monitoring.history import History, Record
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, WARNING
from crowdtool.monitoring.times import parse_time

if TYPE_CHECKING:
    from crowdtool.monitoring.monitor import Reading
    from crowdtool.monitoring.outbox import Outbox

GAP_S = 5.0  # or three of the usual steps between readings, if that is longer
_FIRST_STEP_S = 20.0  # counts as usual until a step has been seen
_MOST_DELETED = 2000  # rows of a span in one reading, so that thinning delays none


def row_of(zone: Record, at_s: float, step_s: float) -> list[Any]:
    """`tables.FIELDS` for a zone's entry in a reading that stands for `step_s`."""
    over = any((own["value"] or 0) >= own["limit"] for own in zone["limits"].values())
    held = (
        *(True, zone["people"] is None, over, zone["state"] == WARNING, zone["state"] == ALARM),
        *(zone["level_of_service"] == level for level in tables.SERVICE),
    )
    return [
        *(zone[column] for column in tables.PEAKS),
        *(None if zone[column] is None else at_s for column in tables.PEAKS),
        *(zone[column] for column in tables.BOUNDS),
        *(step_s * holds for holds in held),
    ]


class Recorder:
    """Stores one run of a monitor, inside a `with` block.

    `description` is kept with the run. Each episode that starts or ends is posted to `outbox`.
    """

    def __init__(
        self,
        history: History,
        site: Site,
        description: Record | None = None,
        outbox: Outbox | None = None,
    ) -> None:
        self.history, self.site, self.description, self.outbox = history, site, description, outbox
        self.dated = site.live or site.start_s is not None
        self._last_s: float | None = None
        self._steps_s: deque[float] = deque(maxlen=5)

    def __enter__(self) -> Recorder:
        self.history.path.parent.mkdir(parents=True, exist_ok=True)
        with self.history.errors():
            self.db = self.history.open(create=True)
            self.db.execute("PRAGMA journal_mode = WAL")
            with self.db:
                self._run = self.db.execute(
                    "INSERT INTO runs (live, dated, description) VALUES (?, ?, ?)",
                    (self.site.live, self.dated, json.dumps(self.description or {})),
                ).lastrowid
            self._episodes = Episodes(self.db, self.site.hold_s)
        return self

    def __exit__(self, *_: Any) -> None:
        with suppress(sqlite3.Error):  # a full disk has been reported, and a reader may be busy
            with self.db:
                self.db.execute("UPDATE runs SET stopped = 1 WHERE id = ?", [self._run])
            # Then it is one file, which opens in a read-only folder too.
            self.db.execute("PRAGMA journal_mode = DELETE")
        self.db.close()

    def time_of(self, reading: Reading) -> float:
        """On the history's clock."""
        return parse_time(reading.time) if self.dated else round(reading.time_s, 3)

    def _step_s(self, at_s: float) -> float:
        """The time that a reading stands for. After a gap, it begins a new stretch."""
        step_s = 0.0 if self._last_s is None else round(at_s - self._last_s, 3)
        usual_s = max(median_low(self._steps_s or [_FIRST_STEP_S]), self.site.interval_s)
        self._last_s, end_s = at_s, at_s + self.site.interval_s
        if step_s > 0:
            self._steps_s.append(step_s)
        if 0 < step_s <= max(GAP_S, 3 * usual_s):
            query = "UPDATE stretches SET end_s = ? WHERE id = (SELECT max(id) FROM stretches)"
            self.db.execute(query, [end_s])
            return step_s
        self.db.execute("INSERT INTO stretches VALUES (NULL, ?, ?, ?)", (self._run, at_s, end_s))
        return self.site.interval_s

    def _thin(self, now_s: float) -> None:
        kept = self.site.retention
        for span_s in tables.SPANS_S:
            if (days := kept.days_of(span_s)) is None:
                continue
            # Whole hours go, or whole days, so what is left still adds up.
            whole_s = tables.DAY_S if days == kept.keep_days else tables.HOUR_S
            before_s = tables.start_of(now_s - days * tables.DAY_S, whole_s)
            query = "SELECT max(at_s) FROM readings WHERE span_s = ? AND at_s < ?"
            if (last_s := self.db.execute(query, (span_s, before_s)).fetchone()[0]) is None:
                continue
            # Marked by the rows and not by the clock, which may be far ahead for a while.
            self.db.execute(
                "INSERT INTO thinned VALUES (?, ?) ON CONFLICT (span_s) "
                "DO UPDATE SET before_s = excluded.before_s WHERE before_s < excluded.before_s",
                (span_s, tables.start_of(last_s, whole_s) + whole_s),
            )
            self.db.execute(
                "DELETE FROM readings WHERE span_s = ?1 AND at_s < ?2 AND at_s <= coalesce(("
                "  SELECT at_s FROM readings WHERE span_s = ?1 ORDER BY at_s LIMIT 1 OFFSET ?3"
                "), ?2)",
                (span_s, before_s, _MOST_DELETED),
            )
        if kept.keep_days is not None:
            for table in ("episodes", "stretches"):
                self.db.execute(f"DELETE FROM {table} WHERE end_s <= ?", [before_s])
            self.db.execute("UPDATE stretches SET start_s = ?1 WHERE start_s < ?1", [before_s])

    def add(self, reading: Reading) -> None:
        """Store it. Its messages are then sent from other threads."""
        at_s = self.time_of(reading)
        with self.history.errors(), self.db:
            step_s = self._step_s(at_s)
            rows = {name: row_of(zone, at_s, step_s) for name, zone in reading.zones.items()}
            self.db.executemany(
                tables.ADD_READING,
                (
                    (span_s, tables.start_of(at_s, span_s), name, *row)
                    for span_s in tables.SPANS_S
                    for name, row in rows.items()
                ),
            )
            changed = self._episodes.add(reading, at_s)
            if self.outbox:
                self.outbox.post(self.db, changed, self.dated)
            if self.site.live:
                self._thin(at_s)
        if self.outbox:
            if changed:
                self.outbox.wake()
            self.outbox.show(reading)
