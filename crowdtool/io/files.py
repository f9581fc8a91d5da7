"""Reading with errors that name the file, and writing that never leaves half a file."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from crowdtool.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
_NUMBERED = re.compile(r"[^.]*?(\d+)(\.[^.]+)?")


@contextmanager
def reading(path: Path | str, what: str) -> Iterator[None]:
    """Turn any failure to read or parse `path` into an InputError.

    Parsers raise all sorts of exceptions for a damaged file, and all mean the same to the user.
    """
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: this {what} does not exist. Check the path.") from error
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())
        raise InputError(
            f"{path}: cannot read this {what} ({cause or 'it ends early'}). Repair or replace it."
        ) from error


def read_text(path: Path, what: str, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    with reading(path, what):
        if path.stat().st_size > limit_bytes:
            raise InputError(f"{path}: over the limit of {limit_bytes >> 20} MB for a {what}.")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: this {what} is not UTF-8 text. Save it as UTF-8.") from error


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
