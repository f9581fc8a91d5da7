"""A single-image model as an ONNX graph from pixels to its arrays, checked against torch."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from crowdtool.apis.runtimes import OnnxRuntime
from crowdtool.errors import InputError
from crowdtool.io.weights import Weights
from crowdtool.models import ImageEstimator, PeopleEstimator
from crowdtool.readout.bodies import CROP_SIZE, CUES

TOLERANCE = 1e-3  # of ONNX's arrays against torch's, as a share of their norm


class _FromPixels(torch.nn.Module):
    def __init__(self, model: ImageEstimator) -> None:
        super().__init__()
        self.model: Any = model
        self.preprocessor = model.data_preprocessor

    def forward(
        self, image: Tensor, crops: Tensor | None = None, cues: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """From (H, W, 3) RGB of uint8, with any H and W. Any `crops` go their own way beside it."""
        size = image.shape[0], image.shape[1]
        arrays = self.model.arrays(self.preprocessor.traceable(image), size)
        return tuple(
            (arrays | ({} if crops is None else self.model.body_arrays(crops, cues))).values()
        )


def _noise(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)


def _crowd(count: int) -> dict[str, np.ndarray]:
    crops = _noise((count * CROP_SIZE[0], CROP_SIZE[1])).reshape(count, *CROP_SIZE, 3)
    return {"crops": crops, "cues": np.random.default_rng(0).random((count, CUES), np.float32)}


def trace(model: ImageEstimator) -> bytes:
    """The graph without its weights, which are named as in the model's state."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    multiple = model.data_preprocessor.pad_multiple
    example = _noise((2 * multiple + 8, 3 * multiple + 12))  # a side of 1 would be traced as fixed
    crowd = _crowd(3) if isinstance(model, PeopleEstimator) else {}
    outputs = [*model.run(_noise((32, 32))), *(model.run_bodies(**crowd) if crowd else ())]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            program = torch.onnx.export(
                _FromPixels(model).eval(),
                tuple(map(torch.from_numpy, (example, *crowd.values()))),
                input_names=["image", *crowd],
                output_names=outputs,
                dynamic_shapes=({0: "height", 1: "width"}, *[{0: "people"}] * len(crowd)),
                dynamo=True,
                optimize=False,
                verbose=False,
                opset_version=20,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise InputError(f"torch cannot trace this model for ONNX ({cause}).") from error
    assert program is not None
    proto, state = program.model_proto, model.state_dict()
    for node in proto.graph.node:  # these hold the exporting machine's paths
        node.ClearField("metadata_props")
    proto.graph.ClearField("metadata_props")
    proto.graph.ClearField("value_info")
    for tensor in proto.graph.initializer:
        if tensor.name.removeprefix("model.") in state:
            tensor.ClearField("raw_data")
    for name, default in _crowd(1).items() if crowd else ():  # so that an image alone will do
        proto.graph.initializer.append(onnx.numpy_helper.from_array(0 * default, name))
    return proto.SerializeToString()


def check_graph(model: ImageEstimator, weights: Weights) -> float:
    """The largest relative difference from torch, at sizes other than the traced one."""
    runtime, worst = OnnxRuntime(weights), 0.0
    results = []
    for size in ((97, 131), (480, 256), (31, 33)):
        expected = model.run(image := _noise(size))
        try:
            results.append((expected, runtime.run(image)))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"This model's ONNX graph fails on an image of {size[1]} x {size[0]} "
                f"({str(error).splitlines()[0]})."
            ) from error
    for crowd in map(_crowd, (1, 7)) if isinstance(model, PeopleEstimator) else ():
        results.append((model.run_bodies(**crowd), runtime.run_bodies(**crowd)))
    for expected, found in results:
        for name, array in expected.items():
            if found[name].shape != array.shape:
                raise InputError(f"This model's ONNX graph gives {name} of the wrong shape.")
            difference = np.linalg.norm(found[name] - array) / (np.linalg.norm(array) + 0.1)
            worst = np.maximum(worst, difference)  # unlike max(), it keeps a NaN
    if not worst < TOLERANCE:
        raise InputError(f"This model's ONNX graph differs from torch by {worst:.2g}.")
    return float(worst)
