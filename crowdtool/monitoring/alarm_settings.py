"""The parts of the site file that say who gets messages, and how long readings are kept."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from crowdtool.io.schemas import Schema, between, choice
from crowdtool.monitoring.states import LEVELS
from crowdtool.monitoring.tables import HOUR_S, MINUTE_S

MAX_RECEIVERS = 32
WAYS = "webhook", "mqtt", "apprise"


def variable_in(text: str) -> str | None:
    """The name of the environment variable, if the text is $NAME or ${NAME}."""
    found = re.fullmatch(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", text, re.ASCII)
    return found and (found[1] or found[2])


def _secret(text: str) -> str:
    if not variable_in(text):
        raise ValueError(
            "this is a secret. Put it in an environment variable, and write $ and the variable's "
            "name here."
        )
    return text


def _address(text: str) -> str:
    if re.match(r"[^/]*//[^/]*:.*@", text):
        raise ValueError(
            "it holds a password. Put the whole address in an environment variable, and write $ "
            "and the variable's name here."
        )
    return text


def _listed(node: Any) -> Any:
    return node.replace(",", " ").split() if isinstance(node, str) else node


_Address = Annotated[str, Field(min_length=1), AfterValidator(_address)]
_Secret = Annotated[str, AfterValidator(_secret)]
_Level = Annotated[Literal["alarm", "warning", "fault"], choice(LEVELS)]
_Days = Annotated[float, between(0.05, 40_000)]


class ReceiverFields(Schema):
    """One address that gets a message when an episode starts or ends."""

    webhook: _Address | None = Field(None, repr=False)
    mqtt: _Address | None = Field(None, repr=False)
    apprise: _Secret | None = None
    secret: _Secret | None = None  # a webhook's bearer token, or a broker's password
    levels: Annotated[list[_Level], Field(min_length=1), BeforeValidator(_listed)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(getattr(self, way) is not None for way in WAYS) != 1:
            raise ValueError(f"give exactly one of {', '.join(WAYS)}.")
        if self.apprise and self.secret:
            raise ValueError("an Apprise address holds its own secret, so leave out 'secret'.")
        return self

    @property
    def way(self) -> str:
        return next(way for way in WAYS if getattr(self, way))


class Retention(Schema):
    """The days for which a live monitor keeps each reading, each minute, and anything at all."""

    model_config = ConfigDict(frozen=True)

    readings_days: _Days = 1.0
    minutes_days: _Days = 35.0
    keep_days: _Days | None = None

    def days_of(self, span_s: int) -> float | None:
        """For the history's rows of that span. None is for ever."""
        if span_s >= HOUR_S:
            return self.keep_days
        days = max(self.readings_days, self.minutes_days if span_s >= MINUTE_S else 0)
        return min(days, self.keep_days or days)
