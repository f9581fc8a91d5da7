"""What a monitor has stored: readings, episodes and gaps, for any period.

Times are seconds since 1970, or into the recording if its start was not given. A period includes
its start but not its end.
"""

import json
import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from crowdtool.errors import InputError
from crowdtool.monitoring import tables
from crowdtool.monitoring.kinds import KINDS
from crowdtool.monitoring.states import ALARM, LEVELS, OK, UNKNOWN, WARNING
from crowdtool.monitoring.tables import start_of

FILE = "history.sqlite"
LONGEST_NAME = 100
Record = dict[str, Any]


def _bounds(from_s: float | None, to_s: float | None) -> tuple[float, float]:
    return -math.inf if from_s is None else float(from_s), math.inf if to_s is None else float(to_s)


def _finest_s(db: sqlite3.Connection, at_s: float) -> int:
    """The shortest span that thinning has left at that time."""
    gone = {row[0] for row in db.execute("SELECT span_s FROM thinned WHERE before_s > ?", [at_s])}
    return min(set(tables.SPANS_S) - gone, default=tables.DAY_S)


def _up(at_s: float, span_s: float) -> float:
    return -start_of(-at_s, span_s)


def _cover(from_s: float, to_s: float, spans_s: Sequence[int]) -> list[tuple[int, float, float]]:
    """The period as ranges of rows: the longest that fit, and shorter ones at its ends."""
    *shorter_s, span_s = spans_s
    first_s, last_s = _up(from_s, span_s), start_of(to_s, span_s)
    if not shorter_s:
        return [(span_s, from_s, to_s)]
    if first_s >= last_s:
        return _cover(from_s, to_s, shorter_s)
    before, after = _cover(from_s, first_s, shorter_s), _cover(last_s, to_s, shorter_s)
    return [*before, (span_s, first_s, last_s), *after]


def _stored(
    db: sqlite3.Connection, from_s: float | None, to_s: float | None
) -> tuple[float, float]:
    """The part of a period that has readings, widened to the rows that thinning has left."""
    first_s, last_s = db.execute("SELECT min(start_s), max(end_s) FROM stretches").fetchone()
    from_s, to_s = _bounds(from_s, to_s)
    if first_s is None or (from_s := max(from_s, first_s)) >= (to_s := min(to_s, last_s)):
        return 0, 0
    return start_of(from_s, _finest_s(db, from_s)), _up(to_s, _finest_s(db, to_s))


def _total(rows: list[sqlite3.Row]) -> Record:
    def peak(column: str) -> Record | None:
        seen = (row for row in rows if row[column] is not None)
        top = max(seen, key=lambda row: row[column], default=None)
        return None if top is None else {"value": top[column], "at_s": top[f"{column}_at_s"]}

    sums = {column: round(sum(row[column] for row in rows), 3) for column in tables.SUMS}
    return {column: sums[column] for column in tables.DURATIONS} | {
        "service_s": {level: sums[column] for level, column in tables.SERVICE.items()},
        "peaks": {name: peak(kind.column) for name, kind in KINDS.items()},
    }


class History:
    """The file `history.sqlite` of a monitor's folder, for any thread or process to read.

    It reads as empty until a `Recorder` has made the file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turns SQLite's errors into ones that name the file."""
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path}: cannot be read or written ({error}).") from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} is damaged, or is not a monitor's history ({error}). Move it away."
            ) from error

    def open(self, create: bool = False) -> sqlite3.Connection:
        """A connection for the caller to close."""
        if create or self.path.exists():
            address = f"{self.path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
            db = sqlite3.connect(address, uri=True, timeout=10)
            try:
                if self._has_tables(db):
                    db.row_factory = sqlite3.Row
                    return db
            except BaseException:
                db.close()
                raise
        if not create:
            db = sqlite3.connect(":memory:")
        db.row_factory = sqlite3.Row
        db.executescript(tables.SCHEMA)
        return db

    def _has_tables(self, db: sqlite3.Connection) -> bool:
        application, version, count = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if count and application != tables.APPLICATION_ID:
            raise sqlite3.DatabaseError("another program made it")
        if version > tables.VERSION:
            raise InputError(f"{self.path} was written by a later crowdtool. Upgrade this one.")
        return count > 0

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are committed together at the end of the block."""
        with self.errors(), closing(self.open()) as db, db:
            yield db

    def _select(self, query: str, *values: Any) -> list[Record]:
        with self.connect() as db:
            return list(map(dict, db.execute(query, values)))

    def period(self) -> tuple[float, float] | None:
        """From the first reading to the end of the last one's interval."""
        [row] = self._select("SELECT min(start_s) AS first, max(end_s) AS last FROM stretches")
        return None if row["first"] is None else (row["first"], row["last"])

    def runs(self, from_s: float | None = None, to_s: float | None = None) -> list[Record]:
        """Each start of the monitor, with the description of its site."""
        runs = self._select(
            "SELECT runs.id, min(start_s) AS start_s, max(end_s) AS end_s, live, dated, "
            "description FROM runs JOIN stretches ON run = runs.id GROUP BY run "
            "HAVING max(end_s) > ? AND min(start_s) < ? ORDER BY run",
            *_bounds(from_s, to_s),
        )
        for run in runs:
            run["live"], run["dated"] = bool(run["live"]), bool(run["dated"])
            run["description"] = json.loads(run["description"])
        return runs

    def gaps(self, from_s: float | None = None, to_s: float | None = None) -> list[Record]:
        """The times between readings in which the monitor was stopped, killed or stalled."""
        return self._select(
            "SELECT * FROM ("
            "  SELECT max(end_s) OVER so_far AS start_s, lead(start_s) OVER so_far AS end_s, CASE"
            "    WHEN run = lead(run) OVER so_far THEN 'stalled'"
            "    WHEN stopped THEN 'stopped' ELSE 'killed' END AS cause"
            "  FROM stretches JOIN runs ON run = runs.id WINDOW so_far AS (ORDER BY start_s)"
            ") WHERE start_s < end_s AND end_s > ? AND start_s < ?",
            *_bounds(from_s, to_s),
        )

    def trends(
        self, from_s: float | None = None, to_s: float | None = None, points: int = 300
    ) -> Record:
        """Each zone's highest figures and worst state in about `points` steps, or fewer."""
        figures = *tables.PEAKS, *tables.BOUNDS
        with self.connect() as db:
            from_s, to_s = _stored(db, from_s, to_s)
            step_s = max((to_s - from_s) / points, 1e-3)
            span_s = max(_finest_s(db, from_s), *(s for s in tables.SPANS_S if s <= 2 * step_s))
            step_s = _up(step_s, span_s)
            rows = db.execute(
                f"SELECT zone, min(at_s), CASE WHEN max(alarm_s) THEN '{ALARM}' "
                f"WHEN max(warning_s) THEN '{WARNING}' WHEN max(unknown_s) THEN '{UNKNOWN}' "
                f"ELSE '{OK}' END, max(unknown_s) > 0, {', '.join(f'max({c})' for c in figures)} "
                "FROM readings WHERE span_s = ? AND at_s >= ? AND at_s < ? "
                "GROUP BY zone, CAST(at_s / ? AS INTEGER) ORDER BY 1, 2",
                (span_s, start_of(from_s, span_s), to_s if to_s > from_s else -math.inf, step_s),
            ).fetchall()
        by_zone: dict[str, list[list[Any]]] = {}
        for zone, at_s, state, blind, *values in rows:
            by_zone.setdefault(zone, []).append([at_s, state, bool(blind), *values])
        keys = "at_s", "state", "blind", *figures
        zones = {zone: dict(zip(keys, map(list, zip(*own)))) for zone, own in by_zone.items()}
        return {"step_s": step_s, "zones": zones}

    def totals(self, from_s: float | None = None, to_s: float | None = None) -> dict[str, Record]:
        """Each zone's peaks with their times, and the seconds that it spent in each state."""
        by_zone: dict[str, list[sqlite3.Row]] = {}
        with self.connect() as db:
            db.execute("BEGIN")  # so that all the ranges are of one moment
            for part in _cover(*_stored(db, from_s, to_s), tables.SPANS_S):
                query = "SELECT * FROM readings WHERE span_s = ? AND at_s >= ? AND at_s < ?"
                for row in db.execute(query, part):
                    by_zone.setdefault(row["zone"], []).append(row)
        return {zone: _total(rows) for zone, rows in by_zone.items()}

    def episodes(
        self,
        from_s: float | None = None,
        to_s: float | None = None,
        levels: Sequence[str] = LEVELS,
        most: int = 500,
    ) -> list[Record]:
        """The newest first. `most` counts for each level, so faults never displace an alarm."""
        query = (
            "SELECT * FROM episodes WHERE level = ? AND (end_s IS NULL OR end_s > ?) "
            "AND start_s < ? ORDER BY start_s DESC LIMIT ?"
        )
        found = (
            e for own in levels for e in self._select(query, own, *_bounds(from_s, to_s), most)
        )
        return sorted(found, key=lambda episode: -episode["start_s"])

    def standing(self) -> list[Record]:
        """The episodes that go on, and the alarms that no one has acknowledged; alarms first."""
        found = self._select(
            "SELECT * FROM episodes WHERE end_s IS NULL UNION ALL SELECT * FROM episodes "
            "WHERE level = ? AND end_s IS NOT NULL AND acknowledged_by IS NULL",
            ALARM,
        )
        return sorted(
            found, key=lambda e: (LEVELS.index(e["level"]), e["end_s"] is not None, -e["start_s"])
        )

    def acknowledge(self, episode: int, who: str) -> Record | None:
        """The first person to do so is kept. Returns the episode, or None if there is none."""
        who = " ".join(who.split())
        if not 0 < len(who) <= LONGEST_NAME or any("\ud800" <= c <= "\udfff" for c in who):
            raise InputError(f"Say who acknowledges it, in 1 to {LONGEST_NAME} characters.")
        if not 0 < episode < 2**63:
            return None
        with self.connect() as db:
            db.execute(
                "UPDATE episodes SET acknowledged_by = ?, acknowledged_s = ? "
                "WHERE id = ? AND acknowledged_by IS NULL",
                (who, time.time(), episode),
            )
            row = db.execute("SELECT * FROM episodes WHERE id = ?", [episode]).fetchone()
        return row and dict(row)
