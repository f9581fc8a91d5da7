"""Reading with errors that name the file, and writing that never leaves half a file."""

import errno
import io
import math
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from charset_normalizer import from_bytes

from crowdtool.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
# As torch, ONNX Runtime, OpenCV and the C library put it.
_NO_MEMORY = re.compile(r"out of memory|(n't|not|failed to) allocate|bad_alloc", re.IGNORECASE)
_NUMBERED = re.compile(r"[^.]*?(\d+)(\.[^.]+)?")


def _obstacle(path: Path | str, what: str, error: Exception) -> str | None:
    """What kept a file from being read, if its content is not to blame."""
    if isinstance(error, ImportError):
        return f"reading this {what} needs a module that cannot be imported ({error}). Install it."
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return f"there is not enough free memory to read this {what}."
    # Some libraries report every file that they cannot open alike, so ask the system.
    if os.path.isdir(path):
        return f"this is a folder. Give the {what} itself."
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return f"there is no permission to read this {what}."
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        if os.path.exists(path):
            return f"this {what} needs a file that does not exist ({error.filename or error})."
        return f"this {what} does not exist. Check the path."
    # EINVAL is left out, since a parser gets it by seeking to a damaged offset.
    if isinstance(error, OSError) and error.errno in errno.errorcode.keys() - {errno.EINVAL}:
        return f"the system cannot read this {what} ({error.strerror})."
    return None


@contextmanager
def reading(path: Path | str, what: str) -> Iterator[None]:
    """Turn a failure to read or parse `path` into an InputError.

    Parsers raise all sorts of exceptions for a damaged file, so whatever is not the system's
    doing is called damage. Keep all but the parsing out of the block.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if obstacle := _obstacle(path, what, error):
            raise InputError(f"{path}: {obstacle}") from error
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())
        raise InputError(
            f"{path}: cannot read this {what} ({cause or 'it ends early'}). Repair or replace it."
        ) from error


def _read_bytes(path: Path, what: str, limit_bytes: int) -> bytes:
    with reading(path, what):
        if path.stat().st_size > limit_bytes:
            raise InputError(f"{path}: over the limit of {limit_bytes >> 20} MB for a {what}.")
        return path.read_bytes()


def read_text(path: Path, what: str, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    content = io.BytesIO(_read_bytes(path, what, limit_bytes))
    try:
        return io.TextIOWrapper(content, "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: this {what} is not UTF-8 text. Save it as UTF-8.") from error


def read_spreadsheet_text(path: Path, what: str) -> str:
    """In any encoding that Excel saves a table in: UTF-8, UTF-16 or Windows-1252."""
    # Names and numbers are no prose, so the library is given no sample to judge the language by.
    # It then takes the first of these that decodes the whole file.
    match = from_bytes(
        _read_bytes(path, what, MAX_TEXT_BYTES),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{path}: this {what} is not text that we can read. Save it as CSV UTF-8.")
    return str(match)


def read_json(path: Path, what: str) -> Any:
    with reading(path, what):
        return orjson.loads(read_text(path, what))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(
            f"{path}: cannot be written ({cause}). Earlier files are untouched."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def files_under(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """At any depth, in order, without hidden files and folders."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    return sorted(
        p
        for p in found
        if not (p.is_dir() or any(part.startswith(".") for part in p.relative_to(folder).parts))
    )


def numbered(folder: Path, suffixes: Sequence[str]) -> dict[int, Path]:
    """A folder's entries with these suffixes, by the number that ends each name."""
    found: dict[int, str] = {}
    for name in os.listdir(folder):
        number = _NUMBERED.fullmatch(name)
        if number and (number[2] or "").lower() in suffixes:
            other = found.setdefault(int(number[1]), name)
            if other != name:
                raise InputError(
                    f"{folder / other} and {name} have the same number. Keep one of them."
                )
    return {number: folder / found[number] for number in sorted(found)}
