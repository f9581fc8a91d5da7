"""A checkpoint to a weights file, and a single-image model to ONNX."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from crowdtool.apis.onnx_export import check_graph, trace
from crowdtool.apis.runtimes import with_weights
from crowdtool.apis.stored_configs import foreign_parts, without_foreign_losses
from crowdtool.apis.torch_models import build_model, configured_weights
from crowdtool.errors import InputError
from crowdtool.io.files import read_json, reading, write_bytes
from crowdtool.io.weights import Weights, metadata, write_weights
from crowdtool.models import ImageEstimator
from crowdtool.readout.images import is_gauges
from crowdtool.registry import components


def _scores(reports: Sequence[Path]) -> list[dict[str, Any]]:
    scores = []
    for path in reports:
        report = read_json(path, "test report")
        with reading(path, "test report"):
            scores.append({"data": report["protocol"], "metrics": report["metrics"]})
    return scores


def parts_to_import(weights: Weights) -> list[str]:
    """The parts that prediction in torch needs, and that crowdtool itself does not have."""
    parts = components()["MODELS"].items()
    ours = {name for name, part in parts if part.__module__.startswith("crowdtool.")}
    return list(foreign_parts(without_foreign_losses(weights.about["model"], ours), ours))


def _traceable(model: Any) -> bool:
    return isinstance(model, ImageEstimator) and model.readout is not None


def prepare_weights(
    config: Config, checkpoint: str | Path, half: bool = False, reports: Sequence[Path] = ()
) -> Weights:
    """`half` rounds to 16-bit floats; `reports` are tests to quote."""
    weights = configured_weights(config, checkpoint)
    try:
        about = json.loads(json.dumps(weights.about | {"scores": _scores(reports)}))
    except TypeError as error:
        raise InputError(
            f"This model's config holds more than plain data ({error}). Register each part, and "
            "give its type by name."
        ) from error
    tensors = weights.tensors
    if half:  # small tensors cost nothing to keep exact
        tensors = {
            key: v.astype(np.float16) if v.ndim > 1 and v.dtype == np.float32 else v
            for key, v in tensors.items()
        }
        weights.network.load_state_dict({k: torch.from_numpy(v) for k, v in tensors.items()})
    return weights._replace(about=about, tensors=tensors)


def export_weights(
    config: Config,
    checkpoint: str | Path,
    out: Path,
    half: bool = False,
    reports: Sequence[Path] = (),
    like: Weights | None = None,
) -> Weights:
    """Write a weights file, as `prepare_weights` describes.

    It also holds an ONNX graph of Gauge, for speed, and of a model with a user's own parts, so
    that it predicts without their code. If `like` has the same model, its graph is kept.
    """
    weights = prepare_weights(config, checkpoint, half, reports)._replace(path=out)
    model = weights.network
    if _traceable(model) and (is_gauges(model.readout) or parts_to_import(weights)):
        known = like.graph if like and like.about["model"] == weights.about["model"] else None
        try:
            check_graph(model, traced := weights._replace(graph=known or trace(model)))
            weights = traced
        except InputError:
            if not parts_to_import(weights):  # otherwise it still predicts, given its config
                raise
    write_weights(weights)
    return weights


def export_onnx(weights: Weights, out: Path) -> float:
    """Write a model that needs only ONNX Runtime, and return its difference from torch."""
    if not _traceable(model := build_model(weights)):
        raise InputError(
            f"{weights.path}: only single-image models with one of crowdtool's density or point "
            "heads export to ONNX. Export this one to a .safetensors file."
        )
    about = weights.about | {"readout": model.readout}
    weights = weights._replace(about=about, graph=weights.graph or trace(model))
    difference, proto = check_graph(model, weights), with_weights(weights)
    for key, value in metadata(weights).items():
        proto.metadata_props.add(key=key, value=value)
    write_bytes(out, proto.SerializeToString())
    return difference
