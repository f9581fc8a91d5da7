"""Text files with an id and other numbers on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import read_text


def _numbers(line: str) -> np.ndarray:
    # Beside spaces, tabs or semicolons, a comma between digits is a decimal mark.
    decimal_comma = re.search(r"\d[ \t;]+[-\d]", line.replace('"', "")) if "," in line else None
    line = line.replace(",", "." if decimal_comma else " ").replace(";", " ").replace('"', " ")
    return np.array(line.split(), np.float64)


def read_number_lines(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each line's place, for messages, and its numbers. Title lines may come first."""
    started = False
    for number, line in enumerate(read_text(path, "list of points").splitlines(), start=1):
        where = f"{path}, line {number}"
        try:
            values = _numbers(line)
        except ValueError as error:
            if started or re.match(r"\W*\d", line):
                raise InputError(f"{where}: {error}. Only numbers belong here.") from error
            names = re.findall(r"[a-z]+", line.lower())
            if {"x", "y"} <= set(names) and not 0 < names.index("x") < names.index("y"):
                raise InputError(f"{where}: put the columns in the order id, x, y.") from error
            continue
        if len(values):
            if not np.abs(values).max() < 1e12 or values[0] % 1:
                raise InputError(f"{where}: expected a whole id, then finite numbers below 1e12.")
            started = True
            yield where, values
