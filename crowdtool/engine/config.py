"""Overriding, completing and checking a config before any long work starts."""

import hashlib
import json
import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

from mmengine.config import Config

from crowdtool.engine.checks import (
    DATALOADERS,
    SETTINGS,
    check_settings,
    check_top_level,
    unknown_setting,
)
from crowdtool.engine.config_files import find_config, read_config_file
from crowdtool.errors import InputError, check_choice

_MMENGINE_HOOKS = (
    "runtime_info",
    "timer",
    "sampler_seed",
    "logger",
    "param_scheduler",
    "checkpoint",
)
_NOT_OF_RECIPE = ("data_root", "num_workers", "fold")


def load_config(name: str | Path, overrides: dict[str, Any] | None = None) -> Config:
    """Read a config file or a packaged config, and apply dotted `overrides`."""
    config, changed = read_config_file(path := find_config(name)), set()
    for key, value in (overrides or {}).items():
        # mmengine would accept any key, and a misspelt data_root would train on other data.
        if (top := key.split(".")[0]) not in config and top not in SETTINGS:
            raise unknown_setting(top, config)
        before = fingerprint(config, [top], ())
        try:
            config.merge_from_dict({key: value})
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot set '{key}' in {path}: {error}") from error
        changed |= {top} if fingerprint(config, [top], ()) != before else set()
    used = _complete_datasets(config)
    if idle := changed - used - {*SETTINGS}:
        raise InputError(
            f"Overriding '{min(idle)}' changes nothing: it is a variable of {path}, whose value "
            "is already filled in. Override the setting that `crowdtool print-config` shows."
        )
    config.setdefault("work_dir", f"work_dirs/{Path(name).stem}")
    return complete(config, used)


def complete(config: Config, used: set[str] | None = None) -> Config:
    """Fill in, in place, what follows from other settings, and check the result."""
    if used is not None:
        check_top_level(config, used)
    else:
        _complete_datasets(config)
    config.setdefault("default_scope", "crowdtool")
    config.setdefault("work_dir", f"work_dirs/{Path(config.filename or 'run').stem}")
    if preprocessor := config.pop("data_preprocessor", None):
        estimator = config.model.get("estimator", config.model)
        if estimator.setdefault("data_preprocessor", preprocessor) != preprocessor:
            raise InputError("The model has its own data_preprocessor. Set that one instead.")
    hooks = config.get("default_hooks") or {}
    for name in [name for name in hooks if hooks[name] is None and name not in _MMENGINE_HOOKS]:
        del hooks[name]  # mmengine can switch off only its own
    if config.get("train_cfg"):
        _complete_loop(config)
    check_settings(config)
    return config


def _complete_loop(config: Config) -> None:
    """`max_iters` selects training by iterations, and logging follows."""
    loop = config.train_cfg
    for name in [name for name, value in loop.items() if value is None]:
        del loop[name]
    if "max_iters" in loop:
        loop.pop("by_epoch", None)
        loop.setdefault("type", "IterBasedTrainLoop")
        config.log_processor = {"by_epoch": False, **(config.get("log_processor") or {})}
        if logger := (config.get("default_hooks") or {}).get("logger"):
            logger.setdefault("log_metric_by_epoch", False)
    elif loop.get("by_epoch") is False or loop.get("type") == "IterBasedTrainLoop":
        raise InputError("Training by iterations needs train_cfg.max_iters, and max_epochs=None.")
    elif "type" in loop:
        loop.pop("by_epoch", None)  # mmengine takes one of the two, and configs inherit this one
    else:
        loop.setdefault("by_epoch", True)


def _complete_datasets(config: Config) -> set[str]:
    """Fill in the top-level settings that each dataset `uses`, and then `data_root`.

    It is done after overrides, so that one short --cfg-options changes every split.
    Returns the names that were used.
    """
    used, datasets = set(), [loader.dataset for loader in map(config.get, DATALOADERS) if loader]
    for dataset in datasets:
        for name in dataset.pop("uses", ()):
            used.add(check_choice("name in `uses`", name, config))
            for key, value in config[name].items():
                dataset.setdefault(key, value)
        datasets += dataset.get("parts", {}).values()
        if "data_root" in config and not dataset.keys() & {"parts", "preset", "data_root"}:
            dataset["data_root"] = str(config.data_root)
            used.add("data_root")
    return used


def fingerprint(config: Any, keys: Sequence[str], ignored: Sequence[str] = _NOT_OF_RECIPE) -> str:
    """Equal for runs whose settings under `keys` differ at most in the `ignored` ones."""

    def plain(node: Any) -> Any:
        if isinstance(node, dict):
            return {k: plain(v) for k, v in node.items() if k not in ignored}
        return [plain(child) for child in node] if isinstance(node, list | tuple) else node

    text = json.dumps([plain(config.get(key)) for key in keys], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def optimisation(config: Config) -> dict[str, str]:
    """Fingerprints of the settings whose state a checkpoint stores for resuming."""
    wrapper, hooks = config.get("optim_wrapper") or {}, config.get("custom_hooks") or ()
    settings = {
        "optimizer": wrapper.get("optimizer"),
        "paramwise_cfg": wrapper.get("paramwise_cfg"),
        "param_scheduler": config.get("param_scheduler"),
        "auto_scale_lr": config.get("auto_scale_lr"),
        "training loop": (config.get("train_cfg") or {}).get("type"),
        "choice of EMAHook": [
            bool(hook.get("update_buffers")) for hook in hooks if hook.get("type") == "EMAHook"
        ],
    }
    return {name: fingerprint(settings, [name]) for name in settings}


def _raised_in_setup(error: Exception) -> bool:
    """Whether a class of mmengine's, or torch's optimiser or loader, refused its arguments."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    theirs = frame.f_globals["__name__"].startswith(("mmengine", "torch.optim", "torch.utils.data"))
    stages = "__init__", "build_", "_check", "_validate", "before_train", "scale_lr"
    return theirs and frame.f_code.co_name.startswith(stages)


@contextmanager
def building(config: Config) -> Iterator[None]:
    """Settings that only mmengine's or torch's own classes can judge fail as they are built."""
    try:
        yield
    except (TypeError, KeyError, ValueError, AssertionError) as error:
        cause = re.search(
            r".*(unexpected keyword|required .*argument|is not in the \S+ registry).*?(\. |$)",
            str(error),
        )
        if isinstance(error, InputError) or not (cause or _raised_in_setup(error)):
            raise
        said = cause[0] if cause else shorten(str(error), 200, placeholder="")
        raise InputError(f"{config.filename}: {said.strip(' .')}. Correct that setting.") from error
