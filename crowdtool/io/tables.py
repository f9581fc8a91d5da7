"""CSV files as spreadsheets and people really save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from types import SimpleNamespace

from crowdtool.errors import InputError
from crowdtool.io.files import read_spreadsheet_text

_BREAKS = "\r\n\v\f\x1c\x1d\x1e\x85\u2028\u2029;\t"  # where some reader ends a row or a cell
_FORMULA = re.compile(r"[\t\r\n]|[\s\0\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_MOST_TITLE_LINES = 100
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")  # 1,130 has decimals or thousands
_DECIMAL = re.compile(r"[-+−]?(?:\d[\d.,\s'’]*)?([.,])\d+(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,\s'’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


@dataclass
class _Table:
    path: Path
    lines: list[str]
    start: int  # the header's line, from 0
    separator: str

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The header and each row, with the line on which it starts, from 1."""
        lines, done = self.lines[self.start :], 0
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if reader.line_num > done + 1:  # a quote left open would swallow the rows after it
                    list(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
                yield self.start + done + 1, [cell.strip() for cell in cells]
                done = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {self.start + done + 1}: {error}. Check its quotation marks."
            ) from error

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the file's unambiguous numbers show it to use."""
        cells = [cell for _, row in self.records() for cell in row]
        others = [cell for cell in cells if not _EITHER.fullmatch(cell)]
        marks = {n[1] for n in map(_DECIMAL.fullmatch, others) if n and n[0].count(n[1]) == 1}
        if marks:
            return marks
        # A point is the usual mark. It is in doubt where a column mixes 40 and 1.130, in a file
        # that is separated as those with decimal commas are.
        usual = {"."} if self.separator == "," or not self._mixes_whole_numbers() else set()
        # Spreadsheets separate by semicolons where the comma is the decimal mark.
        has_commas = any(n and n[1] == "," for n in map(_EITHER.fullmatch, cells))
        grouped = any(n and n[1] == "," for n in map(_GROUPED.fullmatch, others))
        return {","} if self.separator == ";" and has_commas and not grouped else usual

    def _mixes_whole_numbers(self) -> bool:
        cells = [cell for _, row in self.records() for cell in enumerate(row)]
        whole = {column for column, cell in cells if cell.lstrip("-").isdigit()}
        return any(column in whole and _EITHER.fullmatch(cell) for column, cell in cells)


class _Place(str):
    """A file and line for messages, through which `numbers` finds the rest of the table."""

    table: _Table


def _names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [re.sub(r'[\s"\ufeff]', "", cell.lower()) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return [aliases.get(name, name) for name in names]


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], aliases: Mapping[str, str]
) -> _Table:
    for start, separator in product(range(min(len(lines), _MOST_TITLE_LINES)), ",;\t|"):
        few = (line[:10_000].replace("\0", "?") for line in lines[start : start + 10])
        cells = next(csv.reader(few, delimiter=separator, skipinitialspace=True))
        if set(_names(cells, aliases)) >= set(required):
            return _Table(path, lines, start, separator)
    raise InputError(f"{path}: expected a header row with one each of {', '.join(required)}.")


def read_table(
    path: Path, what: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not empty: its place, for messages, and its cells by lower-case column.

    Any lines before the header are titles, as is Excel's `sep=;`. `aliases` are other names for
    columns.
    """
    lines = io.StringIO(read_spreadsheet_text(path, what), newline=None).readlines()
    table = _find_header(path, lines, required, aliases or {})
    records = table.records()
    header = _names(titles := next(records)[1], aliases or {})
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        same = " and ".join(repr(title) for title, name in zip(titles, header) if name == twice)
        raise InputError(f"{path}: the header row has {twice} more than once: {same}. Keep one.")
    for number, cells in records:
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {number}: it has more cells than the header has.")
        if any(cells) and cells != titles:  # tables that were joined repeat their header
            where = _Place(f"{path}, line {number}")
            where.table = table
            yield where, dict(zip(header, cells + [""] * len(header)))


def _number(where: str, column: str, cell: str) -> float:
    plain = cell
    if either := _EITHER.fullmatch(cell):
        marks = where.table.decimal_marks if isinstance(where, _Place) else {"."}
        # Where both marks are in use, as in a file typed by hand, a point is still a point.
        if either[1] not in marks or (either[1] == "," and "." in marks):
            raise InputError(
                f"{where}: '{cell}' in the column {column} could be {cell.replace(either[1], '')} "
                f"or {cell.replace(',', '.')}. Save the numbers without thousands separators, and "
                f"with one decimal mark throughout. If these are decimals, write {cell}0."
            )
    elif grouped := _GROUPED.fullmatch(cell):
        plain = cell.replace(grouped[1], "")
    try:
        return float(plain.replace(",", ".").replace("−", "-"))
    except ValueError as error:
        raise InputError(
            f"{where}: expected a number in the column {column}, got {cell[:60]!r}."
        ) from error


def numbers(where: str, row: dict[str, str], columns: Sequence[str]) -> list[float]:
    """With a decimal point or comma. `where` is as `read_table` gave it.

    A number such as 1,130 is read only if the file's other numbers show that to be a decimal mark.
    """
    return [_number(where, column, row[column]) for column in columns]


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
