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


class Weights(NamedTuple):
    path: Path
    about: dict[str, Any]  # see docs/deployment.md
    tensors: dict[str, np.ndarray]
    graph: bytes | None  # the network for ONNX Runtime, with `tensors` as further inputs
    network: Any = None  # the torch model, where opening the file has already built it


def packaged_weights() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PACKAGED.glob("*.safetensors"))}


def _about(entries: dict[str, str], path: Path) -> dict[str, Any]:
    about = json.loads(entries["crowdtool"])
    if about.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer crowdtool. Upgrade to open it.")
    return about


def metadata(weights: Weights) -> dict[str, str]:
    return {"crowdtool": json.dumps({"format_version": FORMAT_VERSION, **weights.about})}


def read_weights(name: str | Path) -> Weights:
    """A packaged model's name, or a file."""
    path = packaged_weights().get(str(name).lower(), Path(name).expanduser())
    if not path.suffix:
        raise InputError(
            f"There is no model '{name}'. {did_you_mean(str(name), packaged_weights())}"
        )
    if path.suffix.lower() != ".safetensors":
        raise InputError(
            f"{path} is not a .safetensors weights file. Make one with `crowdtool export`."
        )
    with reading(path, "weights file"), safe_open(path, "numpy") as file:
        about = _about(file.metadata() or {}, path)
        stored = {key: file.get_tensor(key) for key in list(file.keys())}
    graph = stored.pop(_GRAPH).tobytes() if _GRAPH in stored else None
    tensors = {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}
    return Weights(path, about, tensors, graph)


def read_onnx(path: Path) -> Weights:
    """A file from `crowdtool export`. Its graph holds its weights, so it has no `tensors`."""
    import onnx

    with reading(path, "ONNX file of crowdtool"):
        entries = onnx.load_model_from_string(content := path.read_bytes()).metadata_props
        return Weights(path, _about({e.key: e.value for e in entries}, path), {}, content)


def write_weights(weights: Weights) -> None:
    graph = {} if weights.graph is None else {_GRAPH: np.frombuffer(weights.graph, np.uint8)}
    write_bytes(weights.path, save(weights.tensors | graph, metadata(weights)))
