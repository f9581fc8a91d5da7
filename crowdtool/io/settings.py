"""YAML files that people type. Nothing in them is run, and errors name the field."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from crowdtool.errors import InputError, did_you_mean
from crowdtool.io.files import read_text, reading

MAX_YAML_BYTES = 2**20


class _TextOnly(yaml.BaseLoader):
    """Leaves every value as text, so a camera called 01 or NO keeps its name. Nothing is run."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [str(key.value).lower() for key, _ in node.value]
        if len(set(keys)) < len(keys):
            raise ValueError(f"'{max(keys, key=keys.count)}' is given twice")
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(
            yaml.AliasEvent
        ):  # a few lines of them can stand for billions of values
            raise ValueError("aliases such as *name are not supported")
        return super().compose_node(parent, index)


def read_yaml(path: Path, what: str) -> Any:
    with reading(path, what):
        try:
            return yaml.load(read_text(path, what, MAX_YAML_BYTES), _TextOnly)
        except yaml.MarkedYAMLError as error:
            # Its own message quotes the line, which may hold a camera's password.
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise ValueError(f"line {line}: {error.problem}") from None


def fields(
    node: Any, where: str, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise InputError(f"{where}: expected the fields {', '.join(required)}.")
    given, known = {key.lower(): value for key, value in node.items()}, [*required, *optional]
    if unknown := given.keys() - set(known):
        raise InputError(
            f"{where}: unknown field '{min(unknown)}'. {did_you_mean(min(unknown), known)}"
        )
    if missing := set(required) - given.keys():
        raise InputError(f"{where}: add the field '{min(missing)}'.")
    return given


def named(node: Any, where: str) -> dict[str, Any]:
    if not isinstance(node, dict) or not node:
        raise InputError(f"{where}: list at least one, each under its name.")
    return node


def number(text: Any, where: str, low: float = -1e6, high: float = 1e6) -> float:
    """A decimal comma is read as a point."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except (AttributeError, ValueError):
        value = math.nan
    if not low <= value <= high:
        raise InputError(
            f"{where}: expected a number from {low:g} to {high:g}, got {str(text)[:40]!r}."
        )
    return value
