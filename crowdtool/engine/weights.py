"""Weights files: one .safetensors that describes its own model. Reading one runs no code."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from crowdtool.errors import InputError, did_you_mean
from crowdtool.io.files import reading, write_bytes

FORMAT_VERSION = 1
PACKAGED = Path(__file__).parents[1] / "weights"
_GRAPH = "onnx_graph"
# Settings that would make a component read another file, or resolve a name outside our registry.
_UNSAFE: tuple[str, ...] = (
    "_scope_",
    "init_cfg",
    "checkpoint_path",
    "pretrained_cfg",
    "pretrained_cfg_overlay",
)
_UNSAFE += ("mmdet_config", "body", "label_body")


class Weights(NamedTuple):
    path: Path
    about: dict[str, Any]  # see docs/deployment.md
    tensors: dict[str, np.ndarray]
    graph: bytes | None  # the network for ONNX Runtime, with `tensors` as further inputs


def packaged_weights() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PACKAGED.glob("*.safetensors"))}


def read_weights(name: str | Path) -> Weights:
    """A packaged model's name, or a file."""
    path = packaged_weights().get(str(name).lower(), Path(name).expanduser())
    if not path.suffix:
        raise InputError(
            f"There is no model '{name}'. {did_you_mean(str(name), packaged_weights())}"
        )
    if path.suffix.lower() != ".safetensors":
        raise InputError(f"{path} is not a weights file. Make one with `crowdtool export`.")
    with reading(path, "weights file"), safe_open(path, "numpy") as file:
        about = json.loads((file.metadata() or {})["crowdtool"])
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer crowdtool. Upgrade to open it.")
        stored = {key: file.get_tensor(key) for key in list(file.keys())}
    graph = stored.pop(_GRAPH).tobytes() if _GRAPH in stored else None
    tensors = {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}
    return Weights(path, about, tensors, graph)


def write_weights(weights: Weights) -> None:
    graph = {} if weights.graph is None else {_GRAPH: np.frombuffer(weights.graph, np.uint8)}
    about = json.dumps({"format_version": FORMAT_VERSION, **weights.about})
    write_bytes(weights.path, save(weights.tensors | graph, {"crowdtool": about}))


def _checked(node: Any, known: Any, path: Path) -> Any:
    if isinstance(node, list):
        return [_checked(child, known, path) for child in node]
    if not isinstance(node, dict):
        return node
    if ("type" in node and node["type"] not in known) or node.keys() & _UNSAFE:
        raise InputError(
            f"{path}: refused, because its model may only name registered components, and "
            f"'{node.get('type')}' with {sorted(node)} is not one. Import its plugin first."
        )
    return {k: False if k == "pretrained" else _checked(v, known, path) for k, v in node.items()}


def build_model(weights: Weights) -> Any:
    """The torch model, ready to predict."""
    import torch

    from crowdtool.engine.checkpoints import load_weights
    from crowdtool.registry import MODELS, components

    with reading(weights.path, "weights file"):
        model = MODELS.build(_checked(weights.about["model"], components()["MODELS"], weights.path))
    load_weights(
        model, {k: torch.from_numpy(v) for k, v in weights.tensors.items()}, str(weights.path)
    )
    return model.eval().requires_grad_(False)
