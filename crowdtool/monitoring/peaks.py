"""The highest density that each place has had, kept in the history for any period's map."""

import math
import sqlite3
import zlib
from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Grid
from crowdtool.monitoring.history import History

CELL_M = 0.25
_SMOOTH_M = 0.58  # as wide as the 2 m patch: a finer map would show single people as peaks
_STEP_PER_M2 = 0.04  # a cell's byte is 1 + its density in these steps, or 0 if it was never seen
_MINUTE_S, _HOUR_S, _DAY_S, _SAVE_S = 60, 3600, 86_400, 5
_TABLE = """CREATE TABLE IF NOT EXISTS peak_maps (
    start_s REAL, end_s REAL, x_m REAL, y_m REAL, columns INTEGER, span_s INTEGER, cells BLOB,
    PRIMARY KEY (start_s, x_m, y_m, columns))"""


def smoothed(people_per_m2: np.ndarray, cell_m: float) -> np.ndarray:
    """The density around each cell, at `CELL_M`. It is NaN where the floor is not seen."""
    size = [max(round(side * cell_m / CELL_M), 1) for side in people_per_m2.shape[::-1]]
    layers = np.dstack([np.nan_to_num(people_per_m2), np.isfinite(people_per_m2)])
    layers = cv2.resize(layers.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    people, weight = cv2.split(cv2.GaussianBlur(layers, (0, 0), _SMOOTH_M / CELL_M))
    return np.where(layers[..., 1] > 0.5, people / weight.clip(min=1e-6), np.nan)


def _cells(blob: bytes, columns: int) -> np.ndarray:
    return np.frombuffer(zlib.decompress(blob), np.uint8).reshape(-1, columns)


class Peaks:
    """One map for each minute, and after a day one for each hour. Use it in a `with` block."""

    def __init__(self, history: History, ground: Grid, keep_days: float | None = None) -> None:
        self.history, self.ground, self.keep_days = history, ground, keep_days
        self.cells: np.ndarray | None = None
        self.start_s = self.end_s = self.saved_s = 0.0

    def add(self, at_s: float, people_per_m2: np.ndarray) -> None:
        steps = smoothed(people_per_m2, self.ground.cell) / _STEP_PER_M2
        cells = np.nan_to_num(1 + steps.round().clip(0, 254)).astype(np.uint8)
        if self.cells is None or at_s // _MINUTE_S != self.start_s // _MINUTE_S:
            self._save()
            self.cells, self.start_s = cells, at_s
        self.cells, self.end_s = np.maximum(self.cells, cells), at_s
        if abs(at_s - self.saved_s) >= _SAVE_S:
            self._save()

    def _save(self) -> None:
        if self.cells is None:
            return
        place = *map(float, self.ground.origin), self.cells.shape[1]
        with self.history.connect() as db:
            db.execute(_TABLE)
            _put(db, self.start_s, self.end_s, place, _MINUTE_S, self.cells)
            if self.end_s // _HOUR_S != self.saved_s // _HOUR_S:
                self._thin(db)
        self.saved_s = self.end_s

    def _thin(self, db: sqlite3.Connection) -> None:
        old = f"FROM peak_maps WHERE span_s = {_MINUTE_S} AND start_s < ?"
        before_s = ((self.end_s - _DAY_S) // _HOUR_S * _HOUR_S,)
        hours: dict[tuple, tuple[float, float, np.ndarray]] = {}
        query = f"SELECT start_s, end_s, x_m, y_m, columns, cells {old} ORDER BY start_s"
        for start_s, end_s, x_m, y_m, columns, blob in db.execute(query, before_s):
            cells = _cells(blob, columns)
            key = start_s // _HOUR_S, x_m, y_m, *cells.shape[::-1]
            first_s, _, earlier = hours.get(key, (start_s, end_s, cells))
            hours[key] = first_s, end_s, np.maximum(earlier, cells)
        db.execute(f"DELETE {old}", before_s)
        for key, (start_s, end_s, cells) in hours.items():
            _put(db, start_s, end_s, key[1:4], _HOUR_S, cells)
        if self.keep_days is not None:
            db.execute(
                "DELETE FROM peak_maps WHERE end_s < ?", (self.end_s - _DAY_S * self.keep_days,)
            )

    def __enter__(self) -> Peaks:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()


def _put(
    db: sqlite3.Connection,
    start_s: float,
    end_s: float,
    place: tuple,
    span_s: int,
    cells: np.ndarray,
) -> None:
    row = start_s, end_s, *place, span_s, zlib.compress(cells.tobytes())
    db.execute("INSERT OR REPLACE INTO peak_maps VALUES (?, ?, ?, ?, ?, ?, ?)", row)


class PeakMap(NamedTuple):
    people_per_m2: np.ndarray  # NaN where the floor was never seen
    start_s: float  # of the maps in it, which may reach a little beyond the period
    end_s: float


def peak_map(
    history: History, from_s: float, to_s: float, origin_m: np.ndarray, size_m: np.ndarray
) -> PeakMap | None:
    """Over a rectangle of floor, wherever the zones lay in each run."""
    width, height = np.maximum(np.rint(size_m / CELL_M), 1).astype(int).tolist()
    highest, first_s, last_s = np.zeros((height, width), np.uint8), math.inf, -math.inf
    query = "SELECT start_s, end_s, x_m, y_m, columns, cells FROM peak_maps"
    with history.connect() as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'peak_maps'").fetchone():
            return None
        rows = db.execute(f"{query} WHERE end_s >= ? AND start_s <= ?", (from_s, to_s))
        for start_s, end_s, x_m, y_m, columns, blob in rows:
            move = np.column_stack([np.eye(2), np.rint(((x_m, y_m) - origin_m) / CELL_M)])
            moved = cv2.warpAffine(_cells(blob, columns), move, (width, height), None, 0)
            highest = np.maximum(highest, moved)
            first_s, last_s = min(first_s, start_s), max(last_s, end_s)
    density = np.where(highest > 0, (highest - 1.0) * _STEP_PER_M2, np.nan)
    return PeakMap(density, first_s, last_s) if first_s <= last_s else None
