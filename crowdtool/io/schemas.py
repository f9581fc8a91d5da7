"""What the schemas of site, rig and camera files share: types of field, and one-line errors."""

import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from crowdtool.errors import InputError, did_you_mean
from crowdtool.io.settings import decimal, number, shown

_POINT = "Use a point as the decimal mark, and a space after each comma."
Name = Annotated[str, Field(min_length=1)]


class Schema(BaseModel):
    """Keys may be in any letter case."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, node: Any) -> Any:
        if not isinstance(node, dict):
            raise ValueError(f"expected fields, such as {', '.join(list(cls.model_fields)[:3])}.")
        given = {key.lower(): value for key, value in node.items()}
        for key in (key for key in given if key not in cls.model_fields):
            # Between { }, the rest of a password that holds a comma becomes a key.
            if given[key] == "" or not re.fullmatch(r"[\w ²()-]+", key):
                before = list(given)[: list(given).index(key)]
                raise ValueError(
                    f"what follows '{before[-1]}' is not a field. Write each as 'name: value', and "
                    "put a value that holds a comma in quotes."
                    if before
                    else "its first entry is not a field. Write each as 'name: value'."
                )
            raise ValueError(f"unknown field '{key[:60]}'. {did_you_mean(key, cls.model_fields)}")
        return given


def checked[S: Schema](schema: type[S], node: Any, where: object) -> S:
    try:
        return schema.model_validate(node)
    except ValidationError as errors:
        error = errors.errors()[0]
    path = [shown(part) for part in error["loc"] if isinstance(part, str)]
    if error["type"] == "missing":
        cause = f"add the field '{path.pop()}'."
    elif error["type"] == "value_error":
        cause = str(error["ctx"]["error"]).removeprefix(": ")
    else:
        cause = error["msg"].replace("Input should be", "expected") + "."
    # Raised out here, so that it carries no trace of pydantic's error, which holds the input.
    raise InputError(": ".join(filter(None, [str(where), ".".join(path), cause])))


def _number(text: Any, low: float, high: float, thousands: bool) -> float:
    if thousands and re.fullmatch(r"[-−]?[1-9]\d{0,2},\d{3}", str(text)):
        raise ValueError(f"the comma in {text} may mark decimals or thousands. Use a point.")
    return number(text, "", low, high)


def between(low: float, high: float, thousands: bool = False) -> BeforeValidator:
    """Annotates a number. Where it may run into `thousands`, 1,100 is ambiguous."""
    bounded = Annotated[float, Field(ge=low, le=high)]
    return BeforeValidator(lambda text: _number(text, low, high, thousands), bounded)


def choice(known: Collection[str]) -> BeforeValidator:
    def read(text: Any) -> str:
        if (word := str(text).lower()) not in known:
            raise ValueError(f"'{shown(text)}' is not known. {did_you_mean(word, known)}")
        return word

    return BeforeValidator(read)


def named(most: int, what: str) -> BeforeValidator:
    """Annotates a mapping from users' names. It is counted before any entry is looked at."""

    def read(node: Any) -> Any:
        if not isinstance(node, dict) or not node:
            raise ValueError("list at least one, each under its name.")
        if len(node) > most:
            raise ValueError(f"{len(node)} is over the limit of {most} {what}.")
        return node

    return BeforeValidator(read)


def flat(node: Any) -> list[Any]:
    return [leaf for item in node for leaf in flat(item)] if isinstance(node, list) else [node]


def refuse_decimal_commas(rows: list[Any], counts: Collection[int]) -> None:
    """[1, 0,1] is two numbers or three. That is ambiguous if the field takes both counts."""
    joined = [getattr(row, "joined", row) for row in rows]
    if len(lengths := set(map(len, joined))) == 1 and lengths <= set(counts):
        for row, other in zip(rows, joined):
            padded = other + [0] * (len(row) - len(other))  # 0,0 at the end means the same
            if len(other) < len(row) and list(map(decimal, padded)) != list(map(decimal, row)):
                one, two = (shown(", ".join(items)) for items in (row, other))
                raise ValueError(f"this may be [{one}] or [{two}]. {_POINT}")


def listed(*counts: int) -> BeforeValidator:
    """Annotates a list of numbers, which may be nested as numpy prints a column."""

    def read(node: Any) -> list[float]:
        items = [] if node == "" else flat(node)
        if len(items) not in counts:
            expected = " or ".join(str(count) for count in counts if count)
            raise ValueError(f"expected {expected} numbers, got {len(items)}. {_POINT}")
        if len(counts) > 1 and items:
            refuse_decimal_commas([node[0] if isinstance(node[0], list) else node], range(100))
        return [_number(item, -1e12, 1e12, thousands=True) for item in items]

    return BeforeValidator(read)
