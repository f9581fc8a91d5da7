"""A single-image model as an ONNX graph from pixels to its arrays, checked against torch."""

import logging
import warnings

import numpy as np
import torch
from torch import Tensor

from crowdtool.apis.runtimes import onnx_runtime
from crowdtool.errors import InputError
from crowdtool.io.weights import Weights
from crowdtool.models import ImageEstimator

TOLERANCE = 1e-3  # of ONNX's arrays against torch's, as a share of their norm


class _FromPixels(torch.nn.Module):
    def __init__(self, model: ImageEstimator) -> None:
        super().__init__()
        self.model, self.preprocessor = model, model.data_preprocessor

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """From (H, W, 3) RGB of uint8, with any H and W."""
        multiple, size = self.preprocessor.pad_multiple, (image.shape[0], image.shape[1])
        height, width = ((side + multiple - 1) // multiple * multiple for side in size)
        padded = torch.nn.functional.pad(
            image.float(), (0, 0, 0, width - size[1], 0, height - size[0])
        )
        return tuple(self.model.arrays(self.preprocessor.normalise(padded[None]), size).values())


def _noise(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)


def trace(model: ImageEstimator) -> bytes:
    """The graph without its weights, which are named as in the model's state."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    multiple = model.data_preprocessor.pad_multiple
    example = _noise((2 * multiple + 8, 3 * multiple + 12))  # a side of 1 would be traced as fixed
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            program = torch.onnx.export(
                _FromPixels(model).eval(),
                (torch.from_numpy(example),),
                input_names=["image"],
                output_names=list(model.run(_noise((32, 32)))),
                dynamic_shapes=({0: "height", 1: "width"},),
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
    return proto.SerializeToString()


def check_graph(model: ImageEstimator, weights: Weights) -> float:
    """The largest relative difference from torch, at sizes other than the traced one."""
    run, worst = onnx_runtime(weights), 0.0
    for size in ((97, 131), (480, 256), (31, 33)):
        expected = model.run(image := _noise(size))
        try:
            found = run(image)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"This model's ONNX graph fails on an image of {size[1]} x {size[0]} "
                f"({str(error).splitlines()[0]})."
            ) from error
        for name, array in expected.items():
            if found[name].shape != array.shape:
                raise InputError(f"This model's ONNX graph gives {name} of the wrong shape.")
            difference = np.linalg.norm(found[name] - array) / (np.linalg.norm(array) + 0.1)
            worst = np.maximum(worst, difference)  # unlike max(), it keeps a NaN
    if not worst < TOLERANCE:
        raise InputError(f"This model's ONNX graph differs from torch by {worst:.2g}.")
    return float(worst)
