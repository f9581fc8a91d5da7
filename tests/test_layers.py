"""Imports point down the layers of docs/architecture.md, and never round in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "__main__",
    "cli",
    "web",
    "monitoring",
    "apis",
    "engine",
    "evaluation visualization",
    "models",
    "datasets simulation bodies ops",
    "tracking",
    "readout",
    "structures geometry",
    "io",
    "registry plugins errors caches",
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}


@pytest.fixture(scope="module")
def imports():
    """Of every module, wherever they stand in it. The package's own front door is left out."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "crowdtool").rglob("*.py")
    }
    del paths["crowdtool"]

    def named(node):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would escape this test"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            return [name if name in paths else node.module for name in inner]
        return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []

    return {
        module: {n for node in ast.walk(ast.parse(path.read_bytes())) for n in named(node)}
        & {*paths}
        for module, path in paths.items()
    }


def test_imports_point_down(imports):
    def depth(module):
        return DEPTH[module.split(".")[1]]

    assert "crowdtool.engine.run" in imports["crowdtool.cli.train"]  # from inside a function
    assert not [(a, b) for a, targets in imports.items() for b in targets if depth(b) < depth(a)]


def test_no_import_goes_round_in_a_circle(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))
