"""The files of a recording's run, which replace those of the last run without losing any."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from crowdtool.errors import InputError
from crowdtool.monitoring.history import FILE, History
from crowdtool.monitoring.log import Log, repeats

_PARTIAL = b'<p id="partial"'  # in the report of a run that did not cover its recording


class RunFiles(NamedTuple):
    """`mark` is ".partial" for a run that must not replace a whole one."""

    folder: Path
    suffix: str  # of the log
    mark: str = ""

    @property
    def log(self) -> Path:
        return self.folder / f"readings{self.mark}.{self.suffix}"

    @property
    def report(self) -> Path:
        return self.folder / f"report{self.mark}.html"

    @property
    def history(self) -> Path:
        return (self.folder / FILE).with_suffix(f"{self.mark}.sqlite")

    @property
    def _database(self) -> list[Path]:
        """After a kill, the history's last commits are in the files beside it."""
        return [Path(f"{self.history}{end}") for end in ("-wal", "-shm", "")]

    @property
    def _named(self) -> list[Path]:
        return [self.log, *self._database, self.report]

    @property
    def frames(self) -> Path:
        return self.folder / f"frames{self.mark}"

    def existing(self) -> list[Path]:
        # By their names, since a folder called frames may hold the user's own files too.
        pictures = self.frames.glob("[0-9]*_camera[0-9]*.jpg")
        return [path for path in (*pictures, *self._named) if path.exists()]

    def counterpart(self, path: Path, other: RunFiles) -> Path:
        return dict(zip(self._named, other._named)).get(path, other.frames / path.name)

    def move_to(self, other: RunFiles, paths: Iterable[Path] | None = None) -> None:
        for path in self.existing() if paths is None else filter(Path.exists, paths):
            (target := self.counterpart(path, other)).parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        _remove_if_empty(self.frames)

    def set_aside(self, only_history: bool = False) -> None:
        """Into the next free earlier/NUMBER."""
        folders = (self.folder / "earlier" / f"{number:03d}" for number in count(1))
        free = self._replace(folder=next(f for f in folders if not f.exists()))
        self.move_to(free, self._database if only_history else None)


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _can_be_made_again(history: History) -> bool:
    with suppress(InputError), history.connect() as db:
        return not db.execute(
            "SELECT 1 FROM runs WHERE live UNION ALL "
            "SELECT 1 FROM episodes WHERE acknowledged_by IS NOT NULL"
        ).fetchall()
    return False


def _drop_repeats(present: RunFiles) -> None:
    """Delete each earlier run whose readings and files the present one has made again."""
    for folder in (earlier := present.folder / "earlier").glob("[0-9][0-9][0-9]*"):
        for mark in ("", ".partial"):
            old = RunFiles(folder, present.suffix, mark)
            repeated = old.log.exists() and repeats(present.log, old.log)
            if repeated and _can_be_made_again(History(old.history)):
                files = old.existing()
                if all(old.counterpart(path, present).exists() for path in files):
                    for path in files:
                        path.unlink()
                    _remove_if_empty(old.frames, folder, earlier)


def begin_live(folder: Path, suffix: str) -> RunFiles:
    """A live run carries on the history that it finds, unless that is a recording's."""
    files = RunFiles(folder, suffix)
    if not all(run["live"] for run in History(files.history).runs()):
        files.set_aside(only_history=True)
    return files


def recording_files(folder: Path, suffix: str) -> RunFiles:
    """Where a new run will write. A whole run keeps its place until the new one is whole too."""
    usual = RunFiles(folder, suffix)
    whole = usual.report.exists() and _PARTIAL not in usual.report.read_bytes()
    return usual._replace(mark=".partial") if whole else usual


def begin_recording(files: RunFiles) -> None:
    """Clear the place that `recording_files` gave."""
    Log((partial := files._replace(mark=".partial")).log)  # mends it
    partial.set_aside()
    files.set_aside()


def end_recording(files: RunFiles, whole: bool) -> RunFiles:
    """Call it once the report is written. Returns where the run is."""
    if files.mark and whole:
        (usual := files._replace(mark="")).set_aside()
        files.move_to(usual)
        files = usual
    _drop_repeats(files)
    return files
