"""Where configs are: in files, in this package and in plugins."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config

from crowdtool.errors import InputError, did_you_mean
from crowdtool.io.files import reading
from crowdtool.plugins import load_plugins

_OURS = "crowdtool::"


def _root() -> Path:
    """Inside an installed package; beside a clone's, which Python prefers when started there."""
    package = Path(__file__).parents[1]
    return (package if (package / "configs").is_dir() else package.parent) / "configs"


def packaged_configs() -> dict[str, Path]:
    """By name, such as "steerer_v" or "counting/man_shb". A plugin's start with its own name."""
    roots = {"": _root()} | {name: folder / "configs" for name, folder in load_plugins().items()}
    return {
        Path(prefix, path.relative_to(root)).with_suffix("").as_posix(): path
        for prefix, root in roots.items()
        for path in sorted(root.rglob("*.py"))
        if not path.relative_to(root).as_posix().startswith("_")
    }


def find_config(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    packaged = packaged_configs()
    key = Path(name).as_posix().removeprefix("configs/").removesuffix(".py")
    matches = [path for known, path in packaged.items() if key in (known, path.stem)]
    if len(matches) != 1:
        raise InputError(f"There is no config '{name}'. {did_you_mean(key, packaged)}")
    return matches[0]


@contextmanager
def _surroundings(path: Path) -> Iterator[None]:
    """Lets a config import what lies beside it, and name a base as "crowdtool::PATH"."""
    folder = top = path.resolve().parent
    while top.name == "configs" or (top / "__init__.py").is_file():
        top = top.parent
    added, locate = [str(folder), str(top)], Config._get_cfg_path

    def locate_ours_too(base: str, filename: str) -> Any:
        if base.startswith(_OURS):
            return str(_root() / base.removeprefix(_OURS)), None
        return locate(base, filename)

    # mmengine looks in other packages only if they are in its own list, and has no hook for more.
    Config._get_cfg_path = staticmethod(locate_ours_too)  # type: ignore[method-assign, assignment]
    sys.path += added
    try:
        yield
    finally:
        Config._get_cfg_path = staticmethod(locate)  # type: ignore[method-assign]
        for entry in added:
            sys.path.remove(entry)


def read_config_file(path: Path) -> Config:
    with reading(path, "config"), _surroundings(path):
        return Config.fromfile(path)
