"""Changes to YAML that someone has typed, which leave every other character of it as it is.

A place is given by its keys and list indices. As in the schemas, a key's letter case is ignored.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

Keys = Sequence[str | int]


def _inline(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=math.inf).strip()
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return listed.strip()[1:-1]


def _after_colon(value: Any, column: int | None) -> str:
    """`column` is that of its key, or None between brackets."""
    if column is None or not (value and isinstance(value, dict)):
        return f" {_inline(value)}"
    return "".join(_line(key, own, column + 2) for key, own in value.items())


def _line(key: str | int, value: Any, column: int) -> str:
    return f"\n{' ' * column}{_inline(key)}:{_after_colon(value, column)}"


def _scalars(node: Node) -> Iterator[Node]:
    if isinstance(node, ScalarNode):
        yield node
        return
    for child in node.value:
        for part in child if isinstance(child, tuple) else [child]:
            yield from _scalars(part)


def _end(text: str, node: Node) -> int:
    """After its last character. PyYAML's own mark takes in the comments that follow a block."""
    if isinstance(node, ScalarNode) or node.flow_style:  # type: ignore[attr-defined]
        return len(text[: node.end_mark.index].rstrip())
    last = node.value[-1]
    return _end(text, last[1] if isinstance(node, MappingNode) else last)


def _line_end(text: str, at: int) -> int:
    return f"{text}\n".index("\n", at)


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _entry(node: Node | None, key: str | int) -> tuple[Node | None, Node | None]:
    """The nodes of a key and of its value. An item of a list has no key."""
    if isinstance(node, SequenceNode):
        return None, node.value[int(key)]
    pairs = node.value if isinstance(node, MappingNode) else []
    return next((p for p in pairs if p[0].value.lower() == str(key).lower()), (None, None))


def _find(text: str, keys: Keys) -> tuple[Any, Any, Any]:
    """The nodes of the parent, the key and the value. Those that are absent are None."""
    parent, key, node = None, None, yaml.compose(text, yaml.BaseLoader)
    for part in keys:
        parent, (key, node) = node, _entry(node, part)
    return parent, key, node


def _replaced(text: str, parent: Any, key: Node | None, node: Node, value: Any) -> str:
    start, end, new = node.start_mark.index, _end(text, node), _inline(value)
    if key is not None:
        start = text.index(":", key.end_mark.index) + 1
        new = _after_colon(value, None if parent.flow_style else key.start_mark.column)
        if isinstance(node, ScalarNode) and node.value and new[0] == " ":  # keeps its alignment
            start, new = node.start_mark.index, new[1:]
    between = list(text[start:end])
    for scalar in _scalars(node):
        for at in range(max(scalar.start_mark.index, start), min(scalar.end_mark.index, end)):
            between[at - start] = " "
    # Comments from within the old value move up, to stand above the new one.
    line = _line_start(text, start)
    indent = " " * (len(text[line:start]) - len(text[line:start].lstrip()))
    comments = "".join(f"{indent}{own}\n" for own in re.findall("#.*", "".join(between)))
    return text[:line] + comments + text[line:start] + new + text[end:]


def with_value(text: str, keys: Keys, value: Any) -> str:
    """A new key goes last in its mapping, which is made if there is none."""
    parent, key, node = _find(text, keys)
    if node is not None:
        in_lines = isinstance(node, SequenceNode) and not node.flow_style
        if in_lines and isinstance(value, list) and len(value) == len(node.value):
            for index, item in enumerate(value):  # so that each line keeps its comment
                text = with_value(text, [*keys, index], item)
            return text
        return _replaced(text, parent, key, node, value)
    if not (isinstance(parent, MappingNode) and parent.value):
        if len(keys) > 1:
            return with_value(text, keys[:-1], {keys[-1]: value})
        return f"{text.rstrip()}{_line(keys[0], value, 0)}\n".lstrip("\n")
    last_key, last = parent.value[-1]
    if parent.flow_style:
        at, new = _end(text, last), f", {_inline(keys[-1])}: {_inline(value)}"
    else:
        at = _line_end(text, _end(text, last))
        new = _line(keys[-1], value, last_key.start_mark.column)
    return text[:at] + new + text[at:]


def with_item(text: str, keys: Keys, value: Any) -> str:
    """One more at the end of a list, which is made if there is none."""
    node = _find(text, keys)[2]
    if not (isinstance(node, SequenceNode) and node.value):
        return with_value(text, keys, [value])
    at, new = _end(text, node.value[-1]), f", {_inline(value)}"
    if not node.flow_style:
        at, new = _line_end(text, at), f"\n{' ' * node.start_mark.column}- {_inline(value)}"
    return text[:at] + new + text[at:]


def without(text: str, keys: Keys) -> str:
    """The comments on its own lines go with it, and those above it stay."""
    parent, key, node = _find(text, keys)
    if node is None:
        return text
    if len(parent.value) == 1 and len(keys) > 1:
        return with_value(text, keys[:-1], [] if key is None else {})
    start, end = (key or node).start_mark.index, _end(text, node)
    if not parent.flow_style:
        start = start if key else text.rindex("-", 0, start)
        line, rest = _line_start(text, start), text[_line_end(text, end) + 1 :]
        after_dash = text[line:start].strip()  # the next entry then moves up to that dash
        return text[:start] + rest.lstrip(" ") if after_dash else text[:line] + rest
    if comma := re.match(r"\s*, *", text[end:]):
        return text[:start] + text[end + comma.end() :]
    return re.sub(r", *\Z", "", text[:start]) + text[end:]


def renamed(text: str, keys: Keys, name: str) -> str:
    key = _find(text, keys)[1]
    return text[: key.start_mark.index] + _inline(name) + text[key.end_mark.index :]
