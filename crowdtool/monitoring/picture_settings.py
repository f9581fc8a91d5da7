"""The site file's `pictures` section: what may be shown and stored of the cameras' pictures."""

from typing import Annotated, Any, Literal, get_args

from pydantic import model_validator

from crowdtool.io.schemas import Schema, between, choice

When = Literal["always", "alarms", "never"]
Heads = Literal["blurred", "clear"]


class PictureSettings(Schema):
    """`pictures: off` is short for showing and keeping none."""

    heads: Annotated[Heads, choice(get_args(Heads))] = "blurred"
    show: Annotated[When, choice(get_args(When))] = "always"
    keep: Annotated[When, choice(get_args(When))] | None = None  # None leaves it to --save-frames
    around_s: Annotated[float, between(0, 120)] = 10.0
    max_gb: Annotated[float, between(1e-4, 1e5, thousands=True)] = 2.0
    max_days: Annotated[float, between(1e-3, 3650, thousands=True)] = 7.0

    @model_validator(mode="before")
    @classmethod
    def _off(cls, node: Any) -> Any:
        off = isinstance(node, str) and node.lower() in ("off", "no", "false", "none", "never")
        return {"show": "never", "keep": "never"} if off else node
