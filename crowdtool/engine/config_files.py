"""Where configs are: in files, in this package and in plugins."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mmengine.config import Config

from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.plugins import load_plugins

_OURS = "crowdtool::"
# How a config's name ends. `demo` and `small` are the simulator's `demo` and `rig_small`.
DATASET_NAMES = (
    *("sha", "shb", "qnrf", "jhu", "nwpu", "anthropos_v", "3dpw", "crowdhuman", "demo"),
    *("synmvcrowd", "wildtrack", "multiviewx", "citystreet", "pets2009", "cvcs", "terrace"),
    *("own_rig", "small"),
)


def _root() -> Path:
    """Inside an installed package; beside a clone's, which Python prefers when started there."""
    package = Path(__file__).parents[1]
    return (package if (package / "configs").is_dir() else package.parent) / "configs"


def packaged_configs() -> dict[str, Path]:
    """By name: TASK/STEM for TASK/METHOD/STEM.py. A plugin's start with its own name.

    A file or folder that starts with an underscore is only a base for others.
    """
    found = {}
    roots = {"": _root()} | {name: folder / "configs" for name, folder in load_plugins().items()}
    for plugin, root in roots.items():
        for path in sorted(root.rglob("*.py")):
            *folders, stem = path.relative_to(root).with_suffix("").parts
            if not any(part.startswith("_") for part in (*folders, stem)):
                found["/".join([plugin, *folders, stem] if plugin else [*folders[:1], stem])] = path
    return found


def _named(name: str | Path) -> Path:
    """A name may leave out the folders, and the dataset too if only one config then fits."""
    packaged = packaged_configs()
    key = Path(name).as_posix().removeprefix("configs/").removesuffix(".py")
    for keys in ({key}, {f"{key}_{dataset}" for dataset in DATASET_NAMES}):
        matches = [
            known
            for known, path in packaged.items()
            if keys & {known, path.stem} or any(path == _root() / f"{k}.py" for k in keys)
        ]
        if len(matches) == 1:
            return packaged[matches[0]]
        if matches:
            raise InputError(f"'{name}' fits several configs. Name one: {', '.join(matches)}.")
    raise InputError(f"There is no config '{name}'. {_suggestion(key, packaged)}")


def _suggestion(key: str, packaged: dict[str, Path]) -> str:
    """The closest in spelling, or else those that share its rarest words."""
    stem, stems = Path(key).name.lower(), [path.stem for path in packaged.values()]
    uses = Counter(word for known in stems for word in known.split("_"))
    shared = {
        known: sum(1 / uses[word] for word in {*known.split("_")} & {*stem.split("_")})
        for known in sorted(stems, key=len)
    }
    close = get_close_matches(stem, stems, n=1, cutoff=0.9) or [
        known for known, score in Counter(shared).most_common(3) if score
    ]
    hint = f"Did you mean {' or '.join(map(repr, close))}? " if close else ""
    return f"{hint}`crowdtool list configs` prints them all."


def describe(path: Path) -> str:
    """The first sentence of the comment that opens a config."""
    lines = takewhile(lambda line: line.startswith("#"), path.read_text("utf-8").splitlines())
    comment = " ".join(line.lstrip("# ") for line in lines)
    return re.split(r"(?<=\.) (?=[A-Z])", comment)[0]


def find_config(name: str | Path) -> Path:
    return Path(name) if Path(name).is_file() else _named(name)


def base_path(name: str) -> str:
    """The file that "crowdtool::NAME" means. `_base_/methods/METHOD.py` is a counter's recipe."""
    path = _root() / re.sub(r"^_base_/methods/(\w+)\.py$", r"counting/\1/_recipe.py", name)
    return str(path if path.is_file() else _named(name))


def _keep_only_own(dataset: dict[str, Any], uses: Any, config: dict[str, Any]) -> None:
    """Drop what a dataset merely repeats of `data_root` and the settings that it `uses`.

    A file spells its datasets out, so that plain mmengine can build them. Without the copies, they
    follow a later file or override that changes those settings: `load_config` fills them in again.
    Only a whole copy counts, so a single value that a config pins for one split stays.
    """
    if isinstance(uses, list):
        dataset["uses"] = uses
    for name, part in dataset.get("parts", {}).items():
        _keep_only_own(part, uses.get(name) if isinstance(uses, dict) else None, config)
    shared = {"data_root": config.get("data_root")} if "type" in dataset else {}
    for name in reversed(dataset.get("uses", ())):
        if (settings := config.get(name, {})).keys() <= dataset.keys():
            shared |= settings
    for key in shared.keys() & dataset.keys():
        if dataset[key] == shared[key]:
            del dataset[key]


@contextmanager
def _surroundings(path: Path) -> Iterator[None]:
    """Lets a config import what lies beside it, inherit "crowdtool::NAME", and set `uses`."""
    folder = top = path.resolve().parent
    while top.name == "configs" or (top / "__init__.py").is_file():
        top = top.parent
    added, locate, read = [str(folder), str(top)], Config._get_cfg_path, Config._file2dict

    def locate_ours_too(base: str, filename: str) -> Any:
        if base.startswith(_OURS):
            return base_path(base.removeprefix(_OURS)), None
        return locate(base, filename)

    def read_without_copies(*args: Any, **options: Any) -> Any:
        config, *rest = read(*args, **options)
        uses = config.pop("uses", {})
        for split in ("train", "val", "test"):
            if loader := config.get(f"{split}_dataloader"):
                _keep_only_own(loader.get("dataset", {}), uses.get(split), config)
        return config, *rest

    sys.path += added
    try:
        # mmengine looks in other packages only if they are in its own list, and has no hooks here.
        with patch.multiple(
            Config,
            _get_cfg_path=staticmethod(locate_ours_too),
            _file2dict=staticmethod(read_without_copies),
        ):
            yield
    finally:
        for entry in added:
            sys.path.remove(entry)


def read_config_file(path: Path) -> Config:
    with reading(path, "config"), _surroundings(path):
        return Config.fromfile(path)
