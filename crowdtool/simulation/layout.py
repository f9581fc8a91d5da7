"""Where ANTHROPOS-V's layout keeps things, for the writer and the reader alike."""

from pathlib import Path
from typing import Any

from crowdtool.errors import InputError
from crowdtool.io.files import read_json

# The release validates on the list that it calls "test".
LISTS = {"train": "train.txt", "val": "test.txt", "test": "test2.txt"}
MANIFEST = "simulation.json"
VISIBLE_BELOW = 0.4  # occlusion level


def list_path(root: Path, split: str) -> Path:
    return root / "txts" / LISTS[split]


def label_path(root: Path, image: Path) -> Path:
    """images/<seq>/img1/000012.jpg is labelled in jsons/<seq>/12.json."""
    folder = image.parent.parent if image.parent.name == "img1" else image.parent
    return root / "jsons" / folder.relative_to(root / "images") / f"{int(image.stem)}.json"


def read_manifest(root: Path) -> dict[str, Any] | None:
    """The record that a simulation writes before its first frame; None for other data."""
    path = root / MANIFEST
    if not path.exists():
        return None
    manifest = read_json(path, "simulation record")
    if not isinstance(manifest, dict) or not manifest.keys() >= {"seed", "complete"}:
        raise InputError(f"{path}: this is not a simulation record. Simulate into a new folder.")
    return manifest
