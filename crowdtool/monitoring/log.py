"""Readings appended to a file, so that a kill loses at most the one being made."""

import csv
import io
import json
import os
from pathlib import Path

from crowdtool.errors import InputError
from crowdtool.io.tables import as_text
from crowdtool.monitoring.monitor import COLUMNS, Reading
from crowdtool.monitoring.states import OK

HEADER = "time", "time_s", "zone", *COLUMNS, "camera_faults"


def _csv(rows: list) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


class Log:
    """CSV has a row for each zone and reading; JSON lines have one object for each reading."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"{path}: a log's name ends in .csv or .jsonl.")
        self.path, self.as_csv = path, path.suffix.lower() == ".csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        start = _csv([HEADER]) if self.as_csv else b'{"time": '
        with path.open("a+b") as file:
            size = file.tell()
            file.seek(0)
            if not start.startswith(file.read(len(start))):
                raise InputError(
                    f"{path} exists and is not a log of readings. Choose another name."
                )
            file.seek(max(size - 1, 0))
            torn = file.read(1) not in (b"", b"\n")  # by a power cut or a full disk
        if not size and self.as_csv:
            self._append(start)
        elif torn:
            self._append(b"\n")

    def _append(self, content: bytes) -> None:
        # Opened anew each time, so that it is one write, and the file can be moved away.
        try:
            with self.path.open("ab") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot write to this log ({error.strerror})."
            ) from error

    def write(self, reading: Reading) -> None:
        record = reading.record()
        if not self.as_csv:
            return self._append(json.dumps(record).encode() + b"\n")
        faults = "; ".join(
            f"{name}: {state}" for name, state in reading.cameras.items() if state != OK
        )
        rows = [
            [record["time"], record["time_s"], as_text(name), *zone.values(), as_text(faults)]
            for name, zone in reading.zones.items()
        ]
        self._append(_csv(rows if self.path.exists() else [HEADER, *rows]))
