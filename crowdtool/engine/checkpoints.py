"""Checkpoints that cannot run code and are never left half-written."""

import io
import os
import pickle
from pathlib import Path
from typing import Any

import torch
from mmengine.runner.checkpoint import CheckpointLoader
from mmengine.utils import apply_to

from crowdtool.errors import InputError
from crowdtool.io.files import reading, replacing
from crowdtool.io.weights import packaged_weights, read_weights

FORMAT_VERSION = 1
LAST, BEST = "last.pth", "best.pth"


# mmengine's own loaders fall back to full pickle. Ours replace them, for `init_cfg` too.
@CheckpointLoader.register_scheme(
    prefixes=["", "pavi://", r"(\S+\:)?s3://", r"(\S+\:)?petrel://"], force=True
)
def read_checkpoint(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    """Load tensors and plain data only, from a checkpoint, a weights file or a packaged model."""
    path = Path(filename).expanduser()
    if path.suffix.lower() == ".safetensors" or str(filename).lower() in packaged_weights():
        weights = read_weights(filename)
        state = {key: torch.from_numpy(value) for key, value in weights.tensors.items()}
        return {"state_dict": state, "meta": weights.about["record"]}
    with reading(path, "checkpoint"):
        try:
            checkpoint = torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path}: refused, because it is not a checkpoint of tensors and plain data, and "
                "loading it could run code. Use a file written by `crowdtool train`."
            ) from error
    if not isinstance(checkpoint, dict):
        raise InputError(f"{path} holds a {type(checkpoint).__name__}, not a checkpoint.")
    if not isinstance(checkpoint.get("state_dict", checkpoint), dict):
        raise InputError(f"{path}: its state_dict is not a dict of weights.")
    if checkpoint.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer crowdtool. Upgrade to open it.")
    if map_location in (None, "cpu"):
        return checkpoint
    return apply_to(checkpoint, torch.is_tensor, lambda tensor: tensor.to(map_location))


@CheckpointLoader.register_scheme(prefixes=["http://", "https://"], force=True)
def download_checkpoint(url: str, map_location: Any = "cpu", **_: Any) -> dict[str, Any]:
    try:
        return torch.hub.load_state_dict_from_url(url, map_location=map_location, weights_only=True)
    except (OSError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(
            f"Cannot load {url} ({type(error).__name__}). Download it and give its path."
        ) from error


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    # Through memory, because torch's writer hides why a write failed.
    torch.save({"format_version": FORMAT_VERSION, **checkpoint}, content := io.BytesIO())
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content.getbuffer())
        file.flush()
        os.fsync(file.fileno())


def misfits(model: torch.nn.Module, checkpoint: dict[str, Any]) -> list[str]:
    """The weights that only one of the two has, or whose shapes differ."""
    state, expected = checkpoint.get("state_dict", checkpoint), model.state_dict()
    return [
        name
        for name in expected | state
        if getattr(state.get(name), "shape", None) != getattr(expected.get(name), "shape", ...)
    ]


def load_weights(
    model: torch.nn.Module, checkpoint: dict[str, Any], source: str, advice: str = ""
) -> None:
    """Every weight of the model, or an error: none is left random."""
    if wrong := misfits(model, checkpoint):
        raise InputError(
            f"{source} does not fit this config's model: {len(wrong)} weights differ, such as "
            f"'{wrong[0]}'. Use the config and --cfg-options that it was trained with{advice}."
        )
    model.load_state_dict(checkpoint.get("state_dict", checkpoint))


def _initialise(model: Any, names: list[str]) -> None:
    """Only the parts that hold these weights, so that no other's pretrained ones are fetched."""
    for prefix, part in model.named_children():
        inner = [name.partition(".")[2] for name in names if name.startswith(f"{prefix}.")]
        if inner and hasattr(part, "init_weights"):
            part.init_weights()
        elif inner:
            _initialise(part, inner)


def load_fitting_weights(model: torch.nn.Module, checkpoint: dict[str, Any], source: str) -> str:
    """Load the weights that fit, initialise the rest, and say which were left out."""
    state, expected = checkpoint.get("state_dict", checkpoint), model.state_dict()
    wrong = misfits(model, checkpoint)
    fitting = {name: state[name] for name in expected.keys() - wrong}
    if not fitting.keys() & dict(model.named_parameters()):
        raise InputError(f"No weight in {source} fits this config's model.")
    fresh = [name for name in wrong if name in expected]
    _initialise(model, fresh)
    model.load_state_dict(fitting, strict=False)
    left_out = {
        "Missing from the file, so they start afresh": [n for n in fresh if n not in state],
        "Of another shape, so they start afresh": [n for n in fresh if n in state],
        "Not in the model, so they are dropped": [n for n in wrong if n not in expected],
    }
    lines = [f"{why}: {', '.join(names)}" for why, names in left_out.items() if names]
    return "\n".join([f"Loaded {len(fitting)} of {len(expected)} weights from {source}.", *lines])


def check_meaning(model: Any, record: dict[str, Any]) -> None:
    """Weights that fit the layers may still be litres where the config expects people."""
    for name, value in record.get("meaning", {}).items():
        if (now := model.meaning.get(name)) != value:
            raise InputError(
                f"The checkpoint was trained with {name}={value}, but this config has {now}. "
                "Use the config and --cfg-options that it was trained with."
            )
