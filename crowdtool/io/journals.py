"""Files that grow a line at a time, in a folder that one process writes to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from crowdtool.errors import InputError


@contextmanager
def sole_writer(folder: Path, command: str) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that ends."""
    is_new, path = not folder.exists(), folder / f".{command}.lock"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"Another `crowdtool {command}` is writing to {folder}. Stop it, or use another --out."
        ) from error
    with held:
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
                if is_new:
                    folder.rmdir()  # which succeeds only if the run wrote nothing


def append(path: Path, content: bytes, header: bytes = b"") -> None:
    """All of it reaches the disk, or none.

    The file is opened anew, so it may be moved away or emptied. It then starts with `header`.
    """
    try:
        with path.open("ab", buffering=0) as file:
            size = file.tell()
            rest = memoryview(content if size else header + content)
            try:
                while rest:  # a disk that is filling up takes a part, and then refuses
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(size)
                raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from error
