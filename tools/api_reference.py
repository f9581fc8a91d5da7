"""Write docs/api.md and docs/components.md from the source's signatures and docstrings.

The source is parsed, not imported, so the pages are the same on every machine.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from textwrap import dedent, indent

ROOT = Path(__file__).parents[1]
Definition = ast.ClassDef | ast.FunctionDef

# By section: the modules under `crowdtool` that users import from, and the names in each.
PUBLIC = {
    "Predicting": {
        "": "CrowdInferencer",
        "apis.results": "Result",
        "structures": "Prediction",
        "readout": "predict_image read_out seen_cells",
        "errors": "InputError",
    },
    "Monitoring": {
        "monitoring.site": "read_site Site Zone SiteCamera",
        "monitoring.monitor": "Monitor Reading",
        "monitoring.feeds": "Moment",
        "monitoring.run": "watch",
        "monitoring.history": "History",
        "monitoring.validation": "validate",
    },
    "Cameras and grids": {
        "geometry": "Camera Grid",
        "geometry.rig": "read_rig",
        "apis.calibrate": "calibrate import_calibration",
        "apis.auto_calibrate": "find_camera Found",
        "geometry.joining": "join_by_people join_by_points",
        "geometry.uncertainty": "area_spread",
    },
    "Training and export": {
        "engine.config": "load_config",
        "engine.run": "train test",
        "apis.finetune": "finetune",
        "apis.export": "export_weights export_onnx",
    },
    "Samples and datasets": {
        "structures": "CrowdSample People RigSample GroundPeople",
        "datasets.base": "CrowdDataset",
        "datasets": "ImageDataset HeadDataset RigDataset",
        "io.images": "read_image",
        "io.videos": "video_frames",
    },
    "Parts of a model": {
        "models.base": "Backbone Neck Enlarges Fusion LocalFusion SupervisedFusion Head MapHead "
        "DrawsTargets HasMeaning Penalised",
        "models.heads.base": "ArrayHead",
        "models.losses.base": "CountingLoss",
        "models": "DensityCodec",
        "models.fusion.sampler": "GroundSampler",
    },
    "Scores": {
        "evaluation.metrics": "FrameMetric",
        "evaluation.matching": "match_points",
        "evaluation.scores": "error_scores detection_scores ground_scores",
    },
    "Tensor operations": {"ops": "splat_gaussians project_views unbalanced_ot_loss"},
    "Simulation and bodies": {
        "simulation.recipe": "preset Recipe Rig",
        "simulation.generate": "simulate",
        "bodies": "load_body Body fit_shapes Population",
    },
}
# Registered components are listed under the first of these folders or files that holds them.
KINDS = {
    "models/estimators": "Estimators",
    "models/backbones": "Backbones",
    "models/necks": "Necks",
    "models/fusion": "Fusions",
    "models/heads": "Heads",
    "models/losses": "Losses",
    "models": "Other parts of a model",
    "datasets/transforms": "Transforms",
    "datasets": "Datasets and samplers",
    "evaluation": "Metrics",
    "": "Hooks and the training loop",
}
REFRESH = (
    "This page is generated from the source. To change it, edit the docstrings and run\n"
    "`python tools/api_reference.py`."
)
API = f"""\
# Python API

These are the classes and functions that programs and plugins use. [Conventions](conventions.md)
explains their shapes and units, and [components](components.md) lists what a config can name.

{REFRESH}"""
COMPONENTS = f"""\
# Components

A config names each of these components as its `type`, and gives the settings in its signature. An
estimator fills in `in_channels` itself. Where a signature is missing or ends in `**`, the class
also takes the settings of its base; those of datasets are in the
[Python API](api.md#samples-and-datasets). [Plugins](plugins.md) shows how to add a component.

{REFRESH}"""


@cache
def parsed(path: Path) -> tuple[ast.Module, list[str]]:
    text = path.read_text("utf-8")
    return ast.parse(text), text.splitlines()


def find(module: str, name: str) -> tuple[Definition, Path]:
    """Where a name is defined, following the imports by which a package offers it."""
    path = ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.walk(parsed(path)[0]):
        if isinstance(node, Definition) and node.name == name and node.col_offset == 0:
            return node, path
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return find(str(node.module), name)
    raise SystemExit(f"{module} has no {name}. Correct PUBLIC in tools/api_reference.py.")


def header(node: Definition, lines: list[str]) -> str:
    """As it is written, up to the colon."""
    text = "\n".join(lines[node.lineno - 1 : node.body[0].lineno])
    end = re.search(r":( \.\.\.)?( +#.*)?$", text, re.MULTILINE)
    return text[: end.start()] if end else text


def signature(node: Definition, lines: list[str]) -> str:
    """A class comes with its fields, their comments and its constructor."""
    if isinstance(node, ast.FunctionDef):
        return dedent(header(node, lines))
    parts = []
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and not ast.unparse(member).startswith("_"):
            above = takewhile(lambda line: line.startswith("    #"), lines[member.lineno - 2 :: -1])
            parts += lines[member.lineno - 1 - len(list(above)) : member.end_lineno]
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            parts.append(header(member, lines))
    return "\n".join([header(node, lines) + ":" * bool(parts), *parts])


def prose(docstring: str) -> str:
    """Markdown, in which named arguments become a list, and an example becomes code."""
    paragraphs = []
    for text in filter(None, docstring.split("\n\n")):
        title, _, rest = text.partition("\n")
        if title in ("Args:", "Attributes:"):
            items = re.sub(r"\n +", " ", dedent(rest))
            text = f"{title}\n\n" + re.sub(r"^([\w*, ]+): ", r"- `\1`: ", items, flags=re.MULTILINE)
        elif title == "Example:":
            text = f"```pycon\n{dedent(rest)}\n```"
        elif title == "Returns:":
            text = f"{title} {dedent(rest)}"
        paragraphs.append(text)
    return "\n\n".join(paragraphs)


def methods(node: Definition, lines: list[str]) -> Iterator[str]:
    for member in node.body if isinstance(node, ast.ClassDef) else []:
        if isinstance(member, ast.FunctionDef) and re.match(r"[^_]|__call__", member.name):
            call = " ".join(header(member, lines).split()).removeprefix("def ")
            call = re.sub(r"\( ?(self|cls),? ?", "(", call).replace(", )", ")").replace(" )", ")")
            marks = {ast.unparse(mark).split(".")[-1] for mark in member.decorator_list}
            if marks & {"property", "cached_property"}:
                call = call.replace("() ->", ":")
            said = indent(prose(ast.get_docstring(member) or ""), "  ").lstrip()
            yield f"- `{call}`" + f": {said}" * bool(said)


def entry(node: Definition, path: Path, where: str, with_methods: bool) -> str:
    lines = parsed(path)[1]
    members = "\n".join(methods(node, lines)) if with_methods else ""
    parts = (
        f"### {node.name}",
        f"{where}[Source](../{path.relative_to(ROOT).as_posix()})",
        f"```py\n{signature(node, lines)}\n```",
        prose(ast.get_docstring(node) or ""),
        members and f"Members:\n\n{members}",
    )
    return "\n\n".join(filter(None, parts))


def page(introduction: str, sections: dict[str, list[str]]) -> str:
    links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in sections)
    bodies = (f"## {title}\n\n" + "\n\n".join(entries) for title, entries in sections.items())
    return "\n\n".join([introduction, " · ".join(links), *bodies]) + "\n"


def api_entries(modules: dict[str, str]) -> Iterator[str]:
    for inner, names in modules.items():
        module = f"crowdtool.{inner}".rstrip(".")
        for name in names.split():
            yield entry(*find(module, name), f"`from {module} import {name}` · ", True)


def component_sections() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {title: [] for title in KINDS.values()}
    for path in (ROOT / "crowdtool").rglob("*.py"):
        kind = next(kind for kind in KINDS if path.is_relative_to(ROOT / "crowdtool" / kind))
        for node in parsed(path)[0].body:
            if isinstance(node, Definition) and any(
                ".register_module(" in ast.unparse(mark) for mark in node.decorator_list
            ):
                sections[KINDS[kind]].append(entry(node, path, "", False))
    return {title: sorted(entries) for title, entries in sections.items()}


def pages() -> dict[Path, str]:
    api = {title: list(api_entries(modules)) for title, modules in PUBLIC.items()}
    return {
        ROOT / "docs/api.md": page(API, api),
        ROOT / "docs/components.md": page(COMPONENTS, component_sections()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
