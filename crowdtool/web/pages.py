"""The templates. Whatever is written into them stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("crowdtool.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **view: Any) -> bytes:
    page = TEMPLATES.get_template(f"{template}.html.jinja").render(view)
    return page.encode(errors="backslashreplace")  # a file's name need not be UTF-8
