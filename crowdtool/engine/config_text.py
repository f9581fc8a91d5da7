"""A config as Python text. mmengine's own sorts the keys, and so reorders a `Chain`'s necks."""

import keyword
from pathlib import PurePath
from typing import Any

from mmengine.config import Config

from crowdtool.engine.checks import SETTINGS

_WIDTH = 100


def _text(value: Any, indent: int = 0, taken: int = 0) -> str:
    """`taken` characters stand before it on its line."""
    if isinstance(value, dict):
        named = all(
            isinstance(k, str) and k.isidentifier() and not keyword.iskeyword(k) for k in value
        )
        left, right = ("dict(", ")") if named else ("dict({", "})")
        pairs = [(f"{key}=" if named else f"{key!r}: ", item) for key, item in value.items()]
    elif isinstance(value, list | tuple):
        left, right = "[]" if isinstance(value, list) else "()"
        pairs = [("", item) for item in value]
    elif isinstance(value, type):
        return f"{value.__module__}.{value.__name__}"
    elif isinstance(value, float):
        return f"{value}".replace("inf", "1e999")  # inf is no literal
    else:
        return repr(str(value) if isinstance(value, PurePath) else value)
    inner = indent + 4
    items = [label + _text(item, inner, inner + len(label)) for label, item in pairs]
    line = left + ", ".join(items) + "," * (left == "(" and len(items) == 1) + right
    if "\n" not in line and taken + len(line) < _WIDTH:
        return line
    return left + "".join(f"\n{' ' * inner}{item}," for item in items) + f"\n{' ' * indent}{right}"


def config_text(config: Config) -> str:
    """Without its variables, whose values a completed config holds where they apply."""
    settings = [item for item in config.to_dict().items() if item[0] in SETTINGS]
    return "".join(f"{name} = {_text(value, 0, len(name) + 3)}\n" for name, value in settings)
