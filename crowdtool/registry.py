"""Registries of swappable components. Each imports its modules on first use."""

from typing import Any

from mmengine import registry as root

from crowdtool.plugins import load_plugins, refuse_upstream

refuse_upstream("onedl-mmengine", "mmengine", "mmengine-lite")


def _child(parent: root.Registry, *modules: str) -> root.Registry:
    locations = [f"crowdtool.{module}" for module in modules]
    return root.Registry(parent.name, parent=parent, scope="crowdtool", locations=locations)


MODELS = _child(root.MODELS, "models")
DATASETS = _child(root.DATASETS, "datasets")
DATA_SAMPLERS = _child(root.DATA_SAMPLERS, "datasets")
FUNCTIONS = _child(root.FUNCTIONS, "datasets.batches")
TRANSFORMS = _child(root.TRANSFORMS, "datasets.transforms")
METRICS = _child(root.METRICS, "evaluation.metrics", "evaluation.benchmark_metrics")
OPTIMIZERS = _child(root.OPTIMIZERS, "engine.optim")
HOOKS = _child(
    root.HOOKS,
    "engine.hooks",
    "engine.checkpoint_hook",
    "engine.ema_hook",
    "engine.validation_hooks",
    "engine.interval_hook",
    "engine.report_hook",
)
LOOPS = _child(root.LOOPS, "engine.loops")
RUNNERS = _child(root.RUNNERS, "engine.runner")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "engine.optim")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "engine.param_groups")
VISBACKENDS = _child(root.VISBACKENDS, "visualization")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "engine.optim")


def components() -> dict[str, dict[str, Any]]:
    """Every class of ours and of the plugins, by registry and name."""
    load_plugins()
    found = {name: known for name, known in globals().items() if isinstance(known, root.Registry)}
    for known in found.values():
        known.import_from_location()
    return {name: dict(known.module_dict) for name, known in found.items()}
