"""Overriding and checking a config before any long work starts."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine import registry as mmengine_registry
from mmengine.config import Config

from crowdtool import registry
from crowdtool.engine.config_files import find_config, read_config_file
from crowdtool.errors import InputError, check_choice, did_you_mean

DATALOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
# Keys that the runner reads although a config need not have them.
_OPTIONAL_KEYS = (
    *("work_dir", "load_from", "resume", "launcher", "custom_hooks", "custom_imports", "compile"),
    *("visualizer", "log_level", "auto_scale_lr", "sync_bn", "find_unused_parameters"),
    *("model_wrapper_cfg", "activation_checkpointing", "experiment_name"),
)


def load_config(name: str | Path, overrides: dict[str, Any] | None = None) -> Config:
    """Read a config file or a packaged config, and apply dotted `overrides`."""
    config = read_config_file(path := find_config(name))
    for key, value in (overrides or {}).items():
        # mmengine would accept any key, and a misspelt data_root would train on other data.
        top = key.split(".")[0]
        if top not in config and top not in _OPTIONAL_KEYS:
            hint = did_you_mean(top, [*config, *_OPTIONAL_KEYS])
            raise InputError(f"{path} has no setting '{top}'. {hint}")
        try:
            config.merge_from_dict({key: value})
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot set '{key}' in {path}: {error}") from error
    for loader in filter(None, map(config.get, DATALOADERS)):
        _complete_dataset(loader.dataset, config)
    config.setdefault("work_dir", f"work_dirs/{path.stem}")
    components = _components()
    for key, value in config.items():
        _check_components(value, f"{path}: {key}", components)
    return config


def _complete_dataset(dataset: dict[str, Any], config: Config) -> None:
    """Fill in the top-level settings that a dataset `uses`, and then `data_root`.

    It is done after overrides, so that one short --cfg-options changes every split.
    """
    for name in dataset.pop("uses", ()):
        for key, value in config[check_choice("name in `uses`", name, config)].items():
            dataset.setdefault(key, value)
    for part in dataset.get("parts", {}).values():
        _complete_dataset(part, config)
    if "data_root" in config and not dataset.keys() & {"parts", "preset"}:
        dataset.setdefault("data_root", str(config.data_root))


def fingerprint(config: Config, keys: Sequence[str]) -> str:
    """Equal for runs whose settings under `keys` differ at most in where their data lies."""

    def plain(node: Any) -> Any:
        if isinstance(node, dict):
            return {k: plain(v) for k, v in node.items() if k not in ("data_root", "num_workers")}
        return [plain(child) for child in node] if isinstance(node, list | tuple) else node

    text = json.dumps([plain(config.get(key)) for key in keys], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@contextmanager
def building(config: Config) -> Iterator[None]:
    """Settings that only mmengine's or torch's own classes can judge fail as they are built."""
    try:
        yield
    except (TypeError, KeyError) as error:
        cause = re.search(
            r".*(unexpected keyword|required .*argument|is not in the \S+ registry).*?(\. |$)",
            str(error),
        )
        if cause is None:
            raise
        raise InputError(
            f"{config.filename}: {cause[0].strip(' .')}. Correct that setting."
        ) from error


def _components() -> dict[str, list[Any]]:
    """Every registered class by name, mmengine's included."""
    found: dict[str, list[Any]] = {}
    theirs = (
        r for r in vars(mmengine_registry).values() if isinstance(r, mmengine_registry.Registry)
    )
    for known in (*registry.components().values(), *map(_imported, theirs)):
        for name, component in known.items():
            found.setdefault(name, []).append(component)
    return found


def _imported(known: mmengine_registry.Registry) -> dict[str, Any]:
    known.import_from_location()
    return known.module_dict


def _settings(component: Any) -> set[str] | None:
    """The keyword arguments that a class takes, following `**options`; None if it takes any."""
    names: set[str] = set()
    for owner in getattr(component, "__mro__", ()):
        if owner.__module__.partition(".")[0] in ("mmengine", "torch", "builtins", "mmdet", "timm"):
            break
        if "__init__" in vars(owner):
            parameters = list(inspect.signature(owner.__init__).parameters.values())[1:]
            names |= {p.name for p in parameters if p.kind is not p.VAR_KEYWORD}
            if all(p.kind is not p.VAR_KEYWORD for p in parameters):
                return names
    return None


def _check_components(node: Any, where: str, components: dict[str, list[Any]]) -> None:
    if isinstance(node, list | tuple):
        for index, child in enumerate(node):
            _check_components(child, f"{where}.{index}", components)
    # A dotted type or a scope belongs to another package, whose registries judge it.
    elif isinstance(node, dict) and "_scope_" not in node and "." not in str(node.get("type")):
        if isinstance(name := node.get("type"), str):
            if name not in components:
                hint = did_you_mean(name, components)
                raise InputError(f"{where}: no component is called '{name}'. {hint}")
            settings = _settings(components[name][0])
            if settings is not None and (unknown := node.keys() - settings - {"type", "priority"}):
                hint = did_you_mean(min(unknown), settings)
                raise InputError(f"{where}: {name} has no setting '{min(unknown)}'. {hint}")
        for key, child in node.items():
            if key in ("mmdet_config", "changes"):
                continue
            _check_components(child, f"{where}.{key}", components)
