"""CSV files as spreadsheets and people really save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

from crowdtool.errors import InputError
from crowdtool.io.files import read_text, reading

_BREAKS = "\r\n\v\f\x1c\x1d\x1e\x85\u2028\u2029;\t"  # where some reader ends a row or a cell
_FORMULA = re.compile(r"[\t\r\n]|[\s\0\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def read_table(
    path: Path, what: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not empty: its place, for messages, and its cells by lower-case column.

    Any lines before the header are titles. `aliases` are other names for columns.
    """
    lines = read_text(path, what).splitlines()
    names = (re.split(r"[,;\t]", re.sub(r'[ "]', "", line.lower())) for line in lines[:100])
    headers = ([(aliases or {}).get(name, name) for name in line] for line in names)
    start, header = next(
        ((i, h) for i, h in enumerate(headers) if set(h) >= set(required)), (0, [])
    )
    if not header or any(header.count(name) > 1 for name in required):
        raise InputError(f"{path}: expected a header row with one each of {', '.join(required)}.")
    separator = max(",;\t", key=lines[start].count)
    with reading(path, what):
        rows = list(csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True))
    for number, cells in enumerate(rows, start=start + 2):
        if "".join(cells[len(header) :]).strip():
            raise InputError(f"{path}, line {number}: it has more cells than the header has.")
        if "".join(cells).strip():
            padded = [cell.strip() for cell in cells] + [""] * len(header)
            yield f"{path}, line {number}", dict(zip(header, padded))


def numbers(where: str, row: dict[str, str], columns: Sequence[str]) -> list[float]:
    """A decimal comma is read as a point."""
    try:
        return [float(row[column].replace(",", ".").replace("−", "-")) for column in columns]
    except ValueError as error:
        raise InputError(f"{where}: expected a number in each column ({error}).") from error


def as_text(value: str) -> str:
    """For a CSV cell, so that no spreadsheet takes it for a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8, with a line feed after each row. No character in a cell can end its row."""
    lines: list[str] = []
    # The writer quotes a cell that holds any character of its line ending.
    csv.writer(SimpleNamespace(write=lines.append), lineterminator=_BREAKS).writerows(rows)
    text = "".join(line.removesuffix(_BREAKS) + "\n" for line in lines)
    return text.encode(errors="backslashreplace")
