"""Readings appended to a file, so that a kill loses at most the one being made."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from crowdtool.errors import InputError
from crowdtool.io.journals import append
from crowdtool.io.tables import as_text, csv_bytes
from crowdtool.monitoring.limits import COLUMNS
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.states import OK, STARTING

HEADER = "time", "time_s", "zone", *COLUMNS, "camera_faults"
_JSON_START = b'{"time": '
_TAIL_BYTES = 16 * 2**20  # holds two readings of the largest site
_TIME = rb"\d{4}-\d\d-\d\dT[\d:.+]+"
_CELL = rb'(?:(?:"[^"]*")+|[^,"\n]*)'
_ROW = re.compile(
    rb"^(?P<stamp>%b,-?[\d.]+,)(?P<zone>%b)(?:,%b){%d}\r?\n"
    % (_TIME, _CELL, _CELL, len(HEADER) - 3),
    re.MULTILINE,
)
# One row's start, perhaps cut inside quotes, or with a line end that was put after it later.
_FRAGMENT = re.compile(rb'(?:\d(?:"[^"]*"|[^"\n])*(?:"[^"]*|\n)?)?\0*')


def _whole_rows(tail: bytes, zones: list[bytes]) -> int:
    """Where the last CSV reading ends that has a whole row for each of its zones."""
    rows = list(_ROW.finditer(tail))
    end = rows[-1].end() if rows else tail.find(b"\n") + 1
    if not _FRAGMENT.fullmatch(fragment := tail[end:]):
        return tail.rfind(b"\n") + 1  # whole lines that we did not write are not ours to cut
    if not rows:
        return end
    *earlier, last = (list(group) for _, group in groupby(rows, lambda row: row["stamp"]))

    def lacks_some_of(expected: list[bytes]) -> bool:
        return len(last) < len(expected) and expected[: len(last)] == [row["zone"] for row in last]

    if fragment.startswith(last[0]["stamp"]):
        return last[0].start()
    # A tear between two rows shows only against the zones that the reading should have had. The
    # site may have been edited between runs, so both it and the reading before must agree.
    if earlier:
        short = lacks_some_of([row["zone"] for row in earlier[-1]])
        torn = short and (not zones or lacks_some_of(zones))
    else:
        torn = bool(fragment) and lacks_some_of(zones)
    return last[0].start() if torn else end


def _whole_lines(tail: bytes) -> int:
    """Where the last line ends that is whole JSON."""
    end = tail.rfind(b"\n") + 1
    start = tail.rfind(b"\n", 0, max(end - 1, 0)) + 1
    try:
        json.loads(tail[start:end])
    except ValueError:
        return start
    return end


def _faults(reading: Reading) -> str:
    causes = {name: f" ({cause})".replace(";", ",") for name, cause in reading.causes.items()}
    return "; ".join(
        f"{name}: {state}{causes.get(name, '')}"
        for name, state in reading.cameras.items()
        if state not in (OK, STARTING)
    )


def _timeless(path: Path) -> Iterator[bytes]:
    with path.open("rb") as lines:
        yield from (re.sub(_TIME, b"", line, count=1) for line in lines)


def repeats(log: Path, other: Path) -> bool:
    """Whether `log` begins with all the readings of `other`, whenever they were made."""
    lines = _timeless(log)
    return all(line == next(lines, None) for line in _timeless(other))


class Log:
    """CSV has a row for each zone and reading; JSON lines have one object for each reading.

    Opening a log removes a last reading that a power cut or a kill has torn. `zones` are the
    names of the site's zones, which help to tell one.
    """

    def __init__(self, path: Path, zones: Sequence[str] = ()) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"{path}: a log's name ends in .csv or .jsonl.")
        self.path, self.as_csv = path, path.suffix.lower() == ".csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            self._mend([csv_bytes([[as_text(name)]])[:-1] for name in zones])

    def _mend(self, zones: list[bytes]) -> None:
        start = csv_bytes([HEADER]) if self.as_csv else _JSON_START
        with self.path.open("r+b") as file:
            if not start.startswith(file.read(len(start)).rstrip(b"\0")):
                raise InputError(
                    f"{self.path} exists and is not a log of readings. Move it, or use another "
                    "--out."
                )
            size = file.seek(0, os.SEEK_END)
            offset, tail = file.seek(max(size - _TAIL_BYTES, 0)), file.read()
            whole = _whole_rows(tail, zones) if self.as_csv else _whole_lines(tail)
            if whole < len(tail):
                file.truncate(offset + whole)

    def write(self, reading: Reading) -> None:
        record = reading.record()
        if not self.as_csv:
            return append(self.path, json.dumps(record).encode() + b"\n")
        faults = as_text(_faults(reading))
        rows = [
            [record["time"], record["time_s"], as_text(name), *map(zone.get, COLUMNS), faults]
            for name, zone in reading.zones.items()
        ]
        append(self.path, csv_bytes(rows), header=csv_bytes([HEADER]))
