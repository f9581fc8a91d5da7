"""YAML files that people type. Nothing in them is run, and no error quotes a password."""

import math
import os
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from crowdtool.errors import InputError
from crowdtool.io.files import read_text, reading

MAX_YAML_BYTES = 2**20
# Part of an address, or a path to one that was mistyped: the password stands before @ or after ?.
_ADDRESS = re.compile(r"\w\w:[/\\]|:.*@|@.*[.:]\d|\?.*=|pass\w*=|pwd=", re.IGNORECASE | re.DOTALL)


def shown(text: object) -> str:
    """Users' text for a message, unless it may be a stream's address."""
    return "(an address)" if _ADDRESS.search(str(text)[:2000]) else str(text)[:300]


class Bracketed(list):
    """A list typed as [a, b, c]. `joined` is what it means if it holds decimal commas."""

    joined: list[str]


def _joined(items: list[yaml.Node]) -> list[str]:
    text = items[0].value
    for before, item in pairwise(items):
        text += ("," if item.start_mark.index - before.end_mark.index == 1 else " ") + item.value
    pair = r"(?<!\S)([-−+]?\d+),(?=\d+(?:[eE][-+]?\d+)?(?!\S))"  # 0,2 with a space on each side
    odd = r"(?<![\d.])([-−]0(?=,\d)|\d+(?=,0\d)),"  # nobody types -0 or 05 as a whole number
    return re.split("[, ]", re.sub(odd, r"\1.", re.sub(pair, r"\1.", text)))


class _TextOnly(yaml.BaseLoader):
    """Leaves every value as text, so a camera called 01 or NO keeps its name. Nothing is run."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        # Between { }, what follows a stray comma looks like a key without a value.
        keys = (key for key, value in node.value if value.value or not node.flow_style)
        for key, times in Counter(str(key.value).lower() for key in keys).most_common(1):
            if times > 1:
                raise ValueError(f"'{shown(key)}' is given twice")
        return super().construct_mapping(node, deep)

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items = super().construct_sequence(node, deep)
        if node.flow_style and 0 < len(items) < 100 and all(isinstance(i, str) for i in items):
            items = Bracketed(items)
            items.joined = _joined(node.value)
        return items

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few lines of aliases can stand for billions of values.
        if self.check_event(yaml.AliasEvent):
            raise ValueError("aliases such as *name are not supported")
        return super().compose_node(parent, index)


def read_yaml(path: Path, what: str) -> Any:
    with reading(path, what):
        text = read_text(path, what, MAX_YAML_BYTES)
        try:
            return yaml.load(text.rstrip().removesuffix("\n---"), _TextOnly)  # as ROS ends a dump
        except yaml.MarkedYAMLError as error:
            # Its own message quotes the line, which may hold a camera's password.
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            problem = re.sub(r"'[^']{2,}'(?<!>')$", "", str(error.problem)).strip()
            raise ValueError(f"line {line}: {problem}") from None


def decimal(text: object) -> float:
    """A decimal comma is read as a point. Anything but a number is NaN."""
    try:
        return float(str(text).replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def number(text: object, where: str, low: float, high: float) -> float:
    if not low <= (value := decimal(text)) <= high:
        got = f", got '{shown(text)[:40]}'" if isinstance(text, str) else ""
        raise InputError(f"{where}: expected a number from {low:g} to {high:g}{got}.")
    return value


def existing(name: str, where: str, folder: Path) -> Path:
    """A path that a file in `folder` gives."""
    with reading(where, "path"):
        path = folder / Path(name).expanduser()
    if not os.path.exists(path):
        raise InputError(f"{where}: {path if shown(name) == name else shown(name)} does not exist.")
    return path
