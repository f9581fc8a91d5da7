"""The files of a recording's run, which replace those of the last run without losing any."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from crowdtool.monitoring.dashboard import Board, is_whole_report
from crowdtool.monitoring.log import Log, repeats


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
    def frames(self) -> Path:
        return self.folder / f"frames{self.mark}"

    def existing(self) -> list[Path]:
        # By their names, since a folder called frames may hold the user's own files too.
        pictures = self.frames.glob("[0-9]*_camera[0-9]*.jpg")
        return [path for path in (self.log, *pictures, self.report) if path.exists()]

    def counterpart(self, path: Path, other: RunFiles) -> Path:
        return {self.log: other.log, self.report: other.report}.get(path, other.frames / path.name)

    def move_to(self, other: RunFiles) -> None:
        for path in self.existing():
            (target := self.counterpart(path, other)).parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        _remove_if_empty(self.frames)

    def set_aside(self) -> None:
        """Into the next free earlier/NUMBER."""
        folders = (self.folder / "earlier" / f"{number:03d}" for number in count(1))
        self.move_to(self._replace(folder=next(f for f in folders if not f.exists())))


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _drop_repeats(present: RunFiles) -> None:
    """Delete each earlier run whose readings and files the present one has made again."""
    for folder in (earlier := present.folder / "earlier").glob("[0-9][0-9][0-9]*"):
        for mark in ("", ".partial"):
            old = RunFiles(folder, present.suffix, mark)
            if old.log.exists() and repeats(present.log, old.log):
                files = old.existing()
                if all(old.counterpart(path, present).exists() for path in files):
                    for path in files:
                        path.unlink()
                    _remove_if_empty(old.frames, folder, earlier)


def begin_recording(folder: Path, suffix: str) -> RunFiles:
    """Where a new run writes. A whole run keeps its place until the new one is whole too."""
    usual, partial = RunFiles(folder, suffix), RunFiles(folder, suffix, ".partial")
    Log(partial.log)  # mends it
    partial.set_aside()
    if is_whole_report(usual.report):
        return partial
    usual.set_aside()
    return usual


def end_recording(
    files: RunFiles, board: Board, with_pictures: bool, shortfall: str | None
) -> RunFiles:
    """Write the report, and return where the run is. `shortfall` says why it is not whole."""
    board.write_report(files.report, with_pictures, shortfall)
    if files.mark and shortfall is None:
        (usual := files._replace(mark="")).set_aside()
        files.move_to(usual)
        files = usual
    _drop_repeats(files)
    return files
