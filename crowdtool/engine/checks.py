"""Settings that mmengine would pass over in silence are refused here."""

import inspect
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mmengine import registry as mmengine_registry
from mmengine.config import Config

from crowdtool import registry
from crowdtool.errors import InputError, check_choice, did_you_mean
from crowdtool.io.files import read_text

DATALOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
# The top-level keys that training and testing read.
SETTINGS = (
    *DATALOADERS,
    *("model", "data_preprocessor", "train_cfg", "val_cfg", "test_cfg", "val_evaluator"),
    *("test_evaluator", "optim_wrapper", "param_scheduler", "auto_scale_lr", "default_hooks"),
    *("custom_hooks", "custom_imports", "default_scope", "runner_type", "randomness", "work_dir"),
    *("load_from", "partial_load", "resume", "launcher", "device", "env_cfg", "compile", "tta"),
    *("visualizer", "log_level", "log_processor", "experiment_name", "sync_bn"),
    *("find_unused_parameters", "model_wrapper_cfg", "activation_checkpointing"),
    "efficient_conv_bn_eval",
)
# What other OpenMMLab projects, or their older versions, call a setting.
_ELSEWHERE = {
    **dict.fromkeys(("tta_model", "tta_pipeline"), "tta = dict(flip=True, scales=[1.0])"),
    **dict.fromkeys(
        ("total_epochs", "max_epochs", "max_iters", "runner", "evaluation"), "train_cfg"
    ),
    **dict.fromkeys(("optimizer", "optimizer_config", "paramwise_cfg"), "optim_wrapper"),
    **dict.fromkeys(("checkpoint_config", "log_config"), "default_hooks"),
    "lr_config": "param_scheduler",
    "train_pipeline": "train_dataloader.dataset.pipeline",
    "test_pipeline": "test_dataloader.dataset.pipeline",
    "vis_backends": "visualizer.vis_backends",
    "resume_from": "--resume CHECKPOINT",
    "seed": "randomness.seed",
    "gpu_ids": "device",
    "fp16": "--amp",
}
_NESTED = {
    "auto_scale_lr": ("enable", "base_batch_size"),
    "env_cfg": ("cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"),
    "randomness": ("seed", "deterministic", "diff_rank_seed"),
    "tta": ("flip", "scales", "radius_px"),
}
_CHOICES = {
    "default_scope": ("crowdtool",),
    "runner_type": ("CrowdRunner",),
    "launcher": ("none", "pytorch", "slurm", "mpi"),
    "log_level": ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"),
    "sync_bn": ("torch", "mmcv"),
}


def unknown_setting(name: str, config: Config) -> InputError:
    others = [key for key in (*config, *SETTINGS) if key != name and not key.startswith("_")]
    hint = f"Use {_ELSEWHERE[name]}." if name in _ELSEWHERE else did_you_mean(name, others)
    return InputError(f"{config.filename}: nothing reads the setting '{name}'. {hint}")


def check_top_level(config: Config, used: Collection[str]) -> None:
    """Any other name than a setting's is a variable, which the config's files must use.

    A base may offer variables that go unused, and a saved copy has their values written out.
    There, only a name that looks like a setting is refused.
    """
    own = read_text(Path(config.filename), "config")
    for name in sorted(config.keys() - {*SETTINGS, *used}):
        word = re.escape(name)
        assigned = rf" *{word} *="
        # Neither its own assignment nor a keyword argument of that name reads it.
        read = re.search(rf"(?m)^(?!{assigned})[^#\n]*\b{word}\b(?! *=[^=])", config.text)
        telltale = name in _ELSEWHERE or get_close_matches(name, SETTINGS, cutoff=0.8)
        overrides = "_base_" in own and re.search(rf"(?m)^{assigned}", own)
        if not (read or name.startswith("_")) and (telltale or overrides):
            raise unknown_setting(name, config)


def check_settings(config: Config) -> None:
    for name, known in _NESTED.items():
        if not isinstance(given := config.get(name) or {}, dict):
            raise InputError(f"{name} is {given!r}: give a dict of {', '.join(known)}.")
        for key in given:
            check_choice(f"setting of {name}", key, known)
    for name, choices in _CHOICES.items():
        if config.get(name) is not None:
            check_choice(name, config[name], choices)
    if not isinstance(config.get("resume") or False, bool):
        raise InputError("resume is True or False. Give a checkpoint as --resume CHECKPOINT.")
    if config.get("partial_load") and not config.get("load_from"):
        raise InputError("partial_load needs load_from.")
    if config.get("randomness", {}).get("diff_rank_seed"):
        raise InputError("Leave out diff_rank_seed: each process has its own random numbers.")
    if "num_batch_per_epoch" in (config.get("train_dataloader") or {}):
        raise InputError("Use train_dataloader.sampler.epoch_size for num_batch_per_epoch.")
    if {"max_epochs", "max_iters"} <= (config.get("train_cfg") or {}).keys():
        raise InputError(
            "train_cfg has both max_epochs and max_iters. Set the one that it inherits to None."
        )
    hooks = config.get("default_hooks") or {}
    for name, hook in hooks.items():
        if hook is not None and "type" not in hook:
            raise InputError(
                f"default_hooks.{name} is a new hook, so it needs a type. "
                f"{did_you_mean(name, hooks.keys() - {name})}"
            )
    components = _components()
    for key, value in config.items():
        _check_components(value, f"{config.filename}: {key}", components)


def check_sampler(loader: Any) -> None:
    """Only `SeededSampler` draws by a dataset's odds, and other views at each draw."""
    sampler = loader.batch_sampler.sampler
    asks = any(getattr(loader.dataset, name, None) is not None for name in ("weights", "views"))
    if asks and type(sampler).__module__.startswith("mmengine"):
        raise InputError(
            f"{type(sampler).__name__} would not draw this dataset's odds or views. Train with "
            "SeededSampler, by epochs or by iterations."
        )


def check_schedulers(
    schedulers: Any, rates: Sequence[float], optimizer: Any, by_epoch: bool
) -> None:
    """`rates` are the optimiser's groups' before the schedulers were built."""
    for scheduler in schedulers:
        if scheduler.by_epoch and not by_epoch and not getattr(scheduler, "need_val_args", False):
            raise InputError(
                f"param_scheduler: {type(scheduler).__name__} steps by epoch, and train_cfg trains "
                "by iterations. Give it by_epoch=False."
            )
    starts = {group.get("initial_lr", group["lr"]) for group in optimizer.param_groups}
    if len(starts) == 1 < len(set(rates)):
        raise InputError(
            "param_scheduler gives every parameter the same rate, which undoes paramwise_cfg's "
            f"multipliers. Set them to 1, or give eta_max a rate for each of {list(rates)}."
        )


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
            taken_first = {"type", "priority", "loss_weight"}  # by the runner and `build_loss`
            if settings is not None and (unknown := node.keys() - settings - taken_first):
                hint = did_you_mean(min(unknown), settings)
                raise InputError(f"{where}: {name} has no setting '{min(unknown)}'. {hint}")
        for key, child in node.items():
            if key in ("mmdet_config", "changes", "clip_grad"):
                continue
            _check_components(child, f"{where}.{key}", components)
