"""A checkpoint to a weights file, and a single-image model to ONNX."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from torch import Tensor

from crowdtool import __version__
from crowdtool.apis.runtimes import onnx_session, torch_runtime, with_weights
from crowdtool.bodies.population import KG_PER_LITRE
from crowdtool.engine.checkpoints import check_meaning, load_weights, read_checkpoint
from crowdtool.engine.weights import Weights, build_model, write_weights
from crowdtool.errors import InputError
from crowdtool.io.files import read_json, reading, write_bytes
from crowdtool.models import GaugeHead, ImageEstimator
from crowdtool.registry import MODELS

TOLERANCE = 1e-3  # of ONNX's maps against torch's, as a share of their norm


class _FromPixels(torch.nn.Module):
    def __init__(self, model: ImageEstimator) -> None:
        super().__init__()
        self.model, self.preprocessor = model, model.data_preprocessor

    def forward(self, image: Tensor) -> Tensor:
        """(H, W, 3) RGB of uint8, with any H and W, to the head's (C, h, w) maps."""
        multiple = self.preprocessor.pad_multiple
        height, width = ((side + multiple - 1) // multiple * multiple for side in image.shape[:2])
        padded = torch.nn.functional.pad(
            image.float(), (0, 0, 0, width - image.shape[1], 0, height - image.shape[0])
        )
        maps = self.model(self.preprocessor.normalise(padded[None]))
        return maps[0]


def _graph(model: ImageEstimator) -> bytes:
    """Without its weights, which become inputs named as in the model's state."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example, sides = torch.zeros(200, 300, 3, dtype=torch.uint8), {0: "height", 1: "width"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _FromPixels(model).eval(),
            (example,),
            input_names=["image"],
            output_names=["maps"],
            dynamic_shapes=(sides,),
            dynamo=True,
            optimize=False,
            verbose=False,
            opset_version=20,
        )
    assert program is not None
    proto, state = program.model_proto, model.state_dict()
    for node in proto.graph.node:  # these hold the exporting machine's paths
        node.ClearField("metadata_props")
    proto.graph.ClearField("metadata_props")
    proto.graph.ClearField("value_info")
    for tensor in proto.graph.initializer:
        if tensor.name.removeprefix("model.") in state:
            tensor.ClearField("raw_data")
    return proto.SerializeToString()


def check_onnx(model: ImageEstimator, content: bytes) -> float:
    """The largest relative difference from torch, over images of several sizes."""
    session, rng, worst = onnx_session(content), np.random.default_rng(0), 0.0
    for size in ((97, 131), (480, 256), (31, 33)):
        image = rng.integers(256, size=(*size, 3), dtype=np.uint8)
        expected = torch_runtime(model)(image)
        found = session.run(None, {"image": image})[0]
        difference = np.linalg.norm(found - expected) / (np.linalg.norm(expected) + 0.1)
        worst = np.maximum(worst, difference)  # unlike max(), it keeps a NaN
    if not worst < TOLERANCE:
        raise InputError(
            f"ONNX Runtime's maps differ from torch's by {worst:.2g}, so nothing was written."
        )
    return float(worst)


def _scores(reports: Sequence[Path]) -> list[dict[str, Any]]:
    scores = []
    for path in reports:
        report = read_json(path, "test report")
        with reading(path, "test report"):
            scores.append({"data": report["protocol"], "metrics": report["metrics"]})
    return scores


def export_weights(
    config: Config,
    checkpoint: str | Path,
    out: Path,
    half: bool = False,
    reports: Sequence[Path] = (),
    like: Weights | None = None,
) -> Weights:
    """Write a weights file. `half` stores 16-bit floats; `reports` are tests to quote in it.

    If `like` has the same model, its ONNX graph is kept, which saves tracing it again.
    """
    described = config.model.get("estimator", config.model).to_dict()
    if "head" not in described:
        raise InputError(f"A {described['type']} does not export. Keep its checkpoint and config.")
    described["backbone"]["pretrained"] = False  # it may be a path on this machine
    model, stored = MODELS.build(described), read_checkpoint(checkpoint)
    load_weights(model, stored, str(checkpoint))
    check_meaning(model, record := stored.get("meta", {}))
    tensors = {
        key: np.ascontiguousarray(value.numpy()).reshape(value.shape)
        for key, value in model.state_dict().items()
    }
    if half:  # small tensors cost nothing to keep exact
        tensors = {k: v.astype(np.float16) if v.ndim > 1 else v for k, v in tensors.items()}
    pre = model.data_preprocessor
    about = {
        "crowdtool": __version__,
        "model": described,
        "preprocessing": {
            "colour": "RGB",
            "mean": pre.mean,
            "std": pre.std,
            "pad_multiple": pre.pad_multiple,
        },
        "units": {"count": "people", "volume": "litres", "kg_per_litre": KG_PER_LITRE},
        "stride": model.stride,
        "readout": getattr(model.head, "readout", None),
        "record": {key: value for key, value in record.items() if key != "cfg"},
        "scores": _scores(reports),
    }
    weights = Weights(out, json.loads(json.dumps(about)), tensors, None)
    rebuilt = build_model(weights)
    if isinstance(rebuilt, ImageEstimator) and isinstance(rebuilt.head, GaugeHead):
        known = like.graph if like and like.about["model"] == weights.about["model"] else None
        weights = weights._replace(graph=known or _graph(rebuilt))
        check_onnx(rebuilt, with_weights(weights).SerializeToString())
    write_weights(weights)
    return weights


def export_onnx(weights: Weights, out: Path) -> float:
    """Write a model that needs only ONNX Runtime, and return its difference from torch."""
    if weights.graph is None:
        raise InputError(f"{weights.path}: only single-image Gauge models export to ONNX.")
    proto = with_weights(weights)
    proto.metadata_props.add(key="crowdtool", value=json.dumps(weights.about))
    difference = check_onnx(build_model(weights), content := proto.SerializeToString())
    write_bytes(out, content)
    return difference
