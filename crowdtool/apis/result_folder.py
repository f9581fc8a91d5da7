"""The folder of `predict --out`, which has its results files only once the run has ended."""

import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from crowdtool.apis import outputs
from crowdtool.apis.results import Result
from crowdtool.apis.sources import Instant
from crowdtool.errors import InputError
from crowdtool.evaluation.submission import Submission
from crowdtool.io.files import read_json, replacing, write_bytes, write_text
from crowdtool.io.journals import append, sole_writer
from crowdtool.structures import RigSample


class FolderError(InputError):
    """It ends the run unfinished, where the fault of one input does not."""


@contextmanager
def _ending_the_run() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise FolderError(str(error)) from error


def _checksum(instant: Instant) -> bytes:
    """Of all that a row is computed from."""
    sample, total = instant.sample, 0
    facts: list[Any] = [sample.source, instant.frame, instant.time_s]
    if isinstance(sample, RigSample):
        facts += sample.ground, sample.cameras
    for view in sample.views if isinstance(sample, RigSample) else [sample]:
        total = zlib.crc32(view.image.tobytes(), total)
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return b"%08x\n" % zlib.crc32(ascii(facts).encode(), total)


class ResultFolder(ExitStack):
    """Call `record` for each instant in order, and then `finish`.

    A row is done once it is in results.partial.jsonl, which is written after its pictures. To
    resume, the inputs are read again from the start, and each done row's checksum must match.

    Args:
        job: whatever else decides the results, as JSON values by the name that a user knows.
        submission: a benchmark's format, in which to write submission.txt if no input fails.
    """

    def __init__(
        self, folder: Path, job: dict[str, Any], resume: bool = False, submission: str | None = None
    ) -> None:
        super().__init__()
        self._submission = Submission(submission) if submission else None
        self.folder, self.job, self.rows, self.overlays = folder, job, 0, folder / "overlays"
        self._json, self._csv = folder / "results.jsonl", folder / "results.csv"
        self._zones = folder / "results.zones.csv"
        self._partial, self._skipped = folder / "results.partial.jsonl", folder / "skipped.txt"
        self._job, self._sums = folder / ".resume/job.json", folder / ".resume/checksums"
        self._done: list[bytes] = []
        self._earlier: BinaryIO | None = None
        self._done_bytes, self._writing = 0, False
        with ExitStack() as opening:
            opening.enter_context(sole_writer(folder, "predict"))
            if self._json.exists() or self._csv.exists() or self._partial.exists():
                self._check_resume(resume)
                rows = self._partial if self._partial.exists() else self._json
                self._earlier = opening.enter_context(rows.open("rb"))
                self._done = self._sums.read_bytes().splitlines(keepends=True)
            self.push(opening.pop_all())

    def _refusal(self, cause: str) -> FolderError:
        return FolderError(
            f"Cannot resume in {self.folder}: {cause}. Repeat the first command on the same "
            "files, or use another --out."
        )

    def _check_resume(self, resume: bool) -> None:
        if self._partial.exists() and not resume:
            raise InputError(
                f"{self.folder} holds an unfinished run. Add --resume to finish it, or use "
                "another --out."
            )
        if not (resume and self._job.exists()):
            raise InputError(
                f"{self.folder} already holds results. Delete them, or use another --out."
            )
        earlier = read_json(self._job, "record of a run")
        if changed := [name for name, value in self.job.items() if earlier.get(name) != value]:
            raise self._refusal(f"this run differs from the first in its {', '.join(changed)}")

    def _pictures(self, instant: Instant) -> list[Path]:
        """The next row's overlay and, for a rig, its maps."""
        name = f"{self.rows + 1:06d}_{Path(instant.sample.source).stem[:50]}"
        maps = [self.folder / "maps" / f"{name}.npz"] * isinstance(instant.sample, RigSample)
        return [self.overlays / f"{name}.jpg", *maps]

    def _next_done(self) -> bytes:
        """The earlier run's next row, or nothing from where its files end or are torn."""
        if self._earlier is None or self._writing or self.rows >= len(self._done):
            return b""
        self._earlier.seek(self._done_bytes)
        line, checksum = self._earlier.readline(), self._done[self.rows]
        whole = line.endswith(b"}\n") and checksum.endswith(b"\n") and b"\0" not in line + checksum
        return line if whole else b""

    def _begin_writing(self) -> None:
        """Only now, so that a run which finds nothing, or is refused, changes nothing."""
        if self._writing:
            return
        self._writing = True
        write_text(self._job, json.dumps(self.job))
        write_bytes(self._sums, b"".join(self._done[: self.rows]))
        if self._earlier:
            self._earlier.close()
        if self._json.exists():
            self._json.replace(self._partial)
        self._partial.touch()
        os.truncate(self._partial, self._done_bytes)
        # A kill leaves temporary files, and the pictures of a row that was never written.
        stale = [self._csv, self._zones, self._skipped, *self.folder.glob(".results.*.tmp")]
        for kind in ("overlays", "maps") if self._earlier else ():
            stale += (self.folder / kind).glob(".*.tmp")
            stale += (self.folder / kind).glob(f"{self.rows + 1:06d}_*")
        for path in stale:
            path.unlink(missing_ok=True)

    def record(self, instant: Instant, predict: Callable[[Instant], Result]) -> outputs.Record:
        """The instant's row: that of the earlier run, or else a new one from `predict`."""
        if self._submission is None:
            return self._row(instant, predict)
        source, ground = instant.sample.source, getattr(instant.sample, "ground", None)
        with _ending_the_run():
            number = self._submission.number(source, instant.frame, ground is not None)
        row = self._row(instant, predict)
        with _ending_the_run():
            points = row.get("points_px", row.get("points_m"))
            self._submission.add(number, source, row.get("count"), points, ground)
        return row

    def _row(self, instant: Instant, predict: Callable[[Instant], Result]) -> outputs.Record:
        checksum, (overlay, *maps) = _checksum(instant), self._pictures(instant)
        if line := self._next_done():
            if checksum != self._done[self.rows]:
                predict(instant)  # which raises if the model refused it, and so it has no row
                raise self._refusal(
                    f"row {self.rows + 1} was not made from {instant.sample.source} as it is now"
                )
            # After a power cut a row can outlast its pictures.
            if all(path.exists() and path.stat().st_size for path in (overlay, *maps)):
                self.rows, self._done_bytes = self.rows + 1, self._done_bytes + len(line)
                return json.loads(line)
        result = predict(instant)
        try:
            self._begin_writing()
            outputs.write_overlay(overlay, instant.sample, result)
            for path in maps:
                outputs.write_maps(path, result)
            append(self._sums, checksum)
            append(self._partial, outputs.json_line(record := result.record()).encode())
        except InputError as error:
            raise FolderError(f"{error} Mend that, and finish the run with --resume.") from error
        self.rows += 1
        return record

    def finish(self, skipped: Sequence[str]) -> None:
        """`skipped` has a line for each input that failed. results.jsonl appears last."""
        if self._next_done():
            raise self._refusal(f"the inputs now end after row {self.rows}")
        if not self.rows:
            return
        self._begin_writing()
        if skipped:
            text = "".join(f"{line}\n" for line in skipped)
            write_bytes(self._skipped, text.encode(errors="backslashreplace"))
        elif self._submission:
            self._submission.write(self.folder)
        if self.job.get("--zone"):
            self._write_table(self._zones, outputs.ZONES_HEADER, outputs.zone_lines)
        self._write_table(self._csv, outputs.CSV_HEADER, outputs.csv_line)
        self._partial.replace(self._json)

    def _write_table(self, path: Path, header: str, rows: Callable[[outputs.Record], str]) -> None:
        with (
            replacing(path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as table,
            self._partial.open("rb") as lines,
        ):
            table.write(header)
            table.writelines(rows(json.loads(line)) for line in lines)
