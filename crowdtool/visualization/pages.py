"""Self-contained pages from templates. Whatever is written into them stays text."""

import base64
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from crowdtool.io.files import write_text

_TEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "×": r"$\times$", "–": "--"}
    | {"²": "$^2$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}  # after a row's end, these would be options
)


def data_uri(image: np.ndarray, kind: str, side_px: int = 1280) -> str:
    picture, file = Image.fromarray(image), io.BytesIO()
    picture.thumbnail((side_px, side_px))
    picture.save(file, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def render_page(name: str, view: dict[str, Any]) -> str:
    templates = Environment(
        loader=PackageLoader("crowdtool.visualization"),
        autoescape=name.endswith(".html"),
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["text"] = lambda text: re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", text)
    templates.filters["tex"] = lambda text: text.translate(_TEX)
    templates.filters["data_uri"] = data_uri
    return templates.get_template(f"{name}.jinja").render(view)


def write_page(path: Path, view: dict[str, Any]) -> None:
    """The template is the one named after the file."""
    write_text(path, render_page(path.name, view))
