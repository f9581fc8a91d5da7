"""The generated reference is current, and agrees with what Python itself finds."""

import re
import runpy
from importlib import import_module
from pathlib import Path

from crowdtool.registry import components

ROOT = Path(__file__).parents[1]
PAGES = runpy.run_path(str(ROOT / "tools/api_reference.py"))["pages"]


def test_the_pages_are_current():
    stale = [path.name for path, text in PAGES().items() if path.read_text("utf-8") != text]
    assert not stale, "run: python tools/api_reference.py"


def test_each_import_gives_the_object_in_the_linked_file():
    entry = r"`from (\S+) import (\w+)` · \[Source\]\(\.\./(\S+)\.py\)"
    found = re.findall(entry, PAGES()[ROOT / "docs/api.md"])
    assert ("crowdtool", "CrowdInferencer", "crowdtool/apis/inferencer") in found
    for module, name, file in found:
        home = getattr(import_module(module), name).__module__
        assert home == file.removesuffix("/__init__").replace("/", ".")


def test_every_registered_component_is_listed():
    listed = re.findall(r"^### (\w+)", PAGES()[ROOT / "docs/components.md"], re.MULTILINE)
    ours = {
        kind.__name__
        for registry in components().values()
        for kind in registry.values()
        if kind.__module__.startswith("crowdtool.")
    }
    assert sorted(listed) == sorted(ours)
