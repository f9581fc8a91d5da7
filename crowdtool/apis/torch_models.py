"""Torch models to and from `Weights`, which hold a model's config and tensors as plain data."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.registry import MODELS as MMENGINE_MODELS

from crowdtool import __version__
from crowdtool.apis.stored_configs import (
    for_prediction,
    foreign_parts,
    in_built_order,
    stored_model,
    without_foreign_losses,
)
from crowdtool.bodies.population import KG_PER_LITRE
from crowdtool.engine.checkpoints import check_meaning, load_weights, read_checkpoint
from crowdtool.errors import InputError
from crowdtool.io.weights import Weights, packaged_weights
from crowdtool.models.losses.combined import NoLoss
from crowdtool.registry import MODELS, components


def _build_stored(config: Any, state: dict[str, Any], path: Path) -> Any:
    """From a file's config, which may name registered parts only."""
    known = {*components()["MODELS"], *MMENGINE_MODELS.module_dict}
    config = without_foreign_losses(for_prediction(config), known)
    for part in foreign_parts(config, known):
        raise InputError(
            f"{path}: refused, because its model has the part '{part}', which is not registered, "
            "and opening a file imports no code. Install that part's plugin, or also give the "
            "config that imports it: `predict --config CONFIG`, or `export CONFIG CHECKPOINT`."
        )
    try:
        model = MODELS.build(config)
    except (TypeError, KeyError) as error:
        raise InputError(
            f"{path}: its model cannot be built ({error}). Use the versions of crowdtool and of "
            "its plugins that wrote it."
        ) from error
    unused = tuple(f"{name}." for name, part in model.named_modules() if isinstance(part, NoLoss))
    load_weights(model, {k: v for k, v in state.items() if not k.startswith(unused)}, str(path))
    return model.eval().requires_grad_(False)


def build_model(weights: Weights) -> Any:
    """The torch model, ready to predict."""
    if weights.network is not None:
        return weights.network
    state = {key: torch.from_numpy(value) for key, value in weights.tensors.items()}
    return _build_stored(weights.about.get("model"), state, weights.path)


def _as_weights(model: Any, config: Any, record: dict[str, Any], path: Path) -> Weights:
    check_meaning(model, record)
    pre = model.data_preprocessor
    about = {
        "crowdtool": __version__,
        "model": config,
        "preprocessing": {
            "colour": "RGB",
            "mean": pre.mean,
            "std": pre.std,
            "pad_multiple": pre.pad_multiple,
        },
        "units": {"count": "people", "volume": "litres", "kg_per_litre": KG_PER_LITRE},
        "stride": model.stride,
        "readout": model.readout,
        "record": {key: value for key, value in record.items() if key != "cfg"},
    }
    tensors = {
        key: np.ascontiguousarray(value.numpy()).reshape(value.shape)
        for key, value in model.state_dict().items()
    }
    return Weights(path, about, tensors, None, model)


def checkpoint_weights(path: Path) -> Weights:
    """With the model that the checkpoint's own config describes."""
    stored = read_checkpoint(path)
    config = for_prediction(stored_model(record := stored.get("meta", {}), path))
    state = stored.get("state_dict", {})
    try:
        # torch lists every module there, also those without weights.
        config = in_built_order(config, list(getattr(state, "_metadata", ())))
    except ValueError as error:
        raise InputError(
            f"{path} does not record the order of its necks. Name its config with --config."
        ) from error
    model = _build_stored(config, state, path)
    return _as_weights(model, config, record, path)


def configured_weights(settings: Config, checkpoint: str | Path) -> Weights:
    """With the model of the user's own config, which may name any part."""
    stored, config = read_checkpoint(checkpoint), for_prediction(settings.model)
    model = MODELS.build(config).eval().requires_grad_(False)
    load_weights(model, stored, str(checkpoint))
    path = packaged_weights().get(str(checkpoint).lower(), Path(checkpoint).expanduser())
    return _as_weights(model, config, stored.get("meta", {}), path)
