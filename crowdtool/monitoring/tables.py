"""The layout of the history's SQLite file."""

from crowdtool.monitoring.kinds import KINDS

APPLICATION_ID, VERSION = 0x43524F57, 1

# Each reading is added to one row of every span, so any period is a few hundred rows, and
# thinning only deletes rows. A span of 0 is the reading itself.
MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
SPANS_S = 0, 10, MINUTE_S, 600, HOUR_S, DAY_S

PEAKS = tuple(kind.column for kind in KINDS.values())  # maxima, each with its time
BOUNDS = tuple(f"{c}_{end}" for c in ("people_per_m2", "kn_per_m2") for end in ("low", "high"))
SERVICE = {level: f"service_{level.lower()}_s" for level in "ABCDEF"}
DURATIONS = "watched_s", "unknown_s", "over_limit_s", "warning_s", "alarm_s"
SUMS = *DURATIONS, *SERVICE.values()
FIELDS = *PEAKS, *(f"{column}_at_s" for column in PEAKS), *BOUNDS, *SUMS

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE runs (id INTEGER PRIMARY KEY, live, dated, stopped DEFAULT 0, description);
CREATE TABLE stretches (id INTEGER PRIMARY KEY, run, start_s REAL, end_s REAL);
CREATE TABLE readings (
    span_s INTEGER, at_s REAL, zone TEXT, {", ".join(f"{field} REAL" for field in FIELDS)},
    PRIMARY KEY (span_s, at_s, zone)
) WITHOUT ROWID;
CREATE TABLE thinned (span_s INTEGER PRIMARY KEY, before_s REAL);
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, level, kind, name, start_s REAL, end_s REAL,
    peak REAL, peak_s REAL, "limit" REAL, cause, acknowledged_by, acknowledged_s REAL
);
CREATE INDEX episodes_by_start ON episodes (level, start_s);
CREATE INDEX episodes_going_on ON episodes (level) WHERE end_s IS NULL;
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, receiver, rank, message);
CREATE INDEX outbox_in_order ON outbox (receiver, rank);
COMMIT;
"""

_MERGES = (
    *(f"{c} = coalesce(max({c}, excluded.{c}), {c}, excluded.{c})" for c in (*PEAKS, *BOUNDS)),
    *(
        f"{c}_at_s = iif({c} IS NULL OR excluded.{c} > {c}, excluded.{c}_at_s, {c}_at_s)"
        for c in PEAKS
    ),
    *(f"{c} = {c} + excluded.{c}" for c in SUMS),
)
ADD_READING = (
    f"INSERT INTO readings VALUES (?, ?, ?{', ?' * len(FIELDS)}) "
    f"ON CONFLICT (span_s, at_s, zone) DO UPDATE SET {', '.join(_MERGES)}"
)


def start_of(at_s: float, span_s: float) -> float:
    """Of the row of that span which holds a time."""
    return at_s // span_s * span_s if span_s else at_s
