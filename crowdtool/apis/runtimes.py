"""Opening a trained model, and running it in ONNX Runtime or torch. The first needs no torch."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.io.weights import Weights, read_onnx, read_weights
from crowdtool.readout.bodies import BODY_ARRAYS


def open_model(name: str | Path, config: str | Path | None = None) -> Weights:
    """A packaged model's name, a file from `crowdtool export`, or a checkpoint.

    A file's own description of its model is only data, and may name registered parts alone. With
    `config`, which is run, the model is the one that it describes.
    """
    path = Path(name).expanduser()
    if path.suffix.lower() == ".onnx":
        if config is not None:
            raise InputError(f"{path} holds its whole network, so it takes no config.")
        return read_onnx(path)
    if config is None and path.suffix.lower() not in (".pth", ".pt"):
        return read_weights(name)
    from crowdtool.apis.torch_models import checkpoint_weights, configured_weights
    from crowdtool.engine.config import building, load_config

    if config is None:
        return checkpoint_weights(path)
    with building(settings := load_config(config)):
        return configured_weights(settings, name)


def with_weights(weights: Weights) -> Any:
    """The stored graph as a whole ONNX model."""
    import onnx

    with reading(weights.path, "weights file"):
        proto = onnx.load_model_from_string(weights.graph or b"")
        for tensor in proto.graph.initializer:
            if tensor.external_data:
                raise InputError(f"{weights.path}: refused, because its graph reads other files.")
            if not tensor.raw_data and all(tensor.dims):
                dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).newbyteorder("<")
                values = weights.tensors[tensor.name.removeprefix("model.")]
                tensor.raw_data = values.astype(dtype).tobytes()
    return proto


def thread_count() -> int:
    """ONNX Runtime counts the host's cores, and ignores both affinity and OMP_NUM_THREADS.

    As in OpenMP, a list's first number counts, and anything but a positive number is as if unset.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    asked = int(first) if first.isdecimal() else 0
    return min(asked, cores or 1) or cores or 1


def onnx_session(content: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    options.log_severity_level = 4  # its errors also come as exceptions
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class OnnxRuntime:
    """A model's stored graph, with the `run` and `run_bodies` that the torch model has."""

    def __init__(self, weights: Weights) -> None:
        from onnxruntime.capi import onnxruntime_pybind11_state as errors

        refusals = errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented
        content = with_weights(weights).SerializeToString()
        try:
            self.session = onnx_session(content)
        except refusals as e:
            raise InputError(
                f"{weights.path}: ONNX Runtime cannot load its graph ({' '.join(str(e).split())}). "
                "Upgrade onnxruntime, or use --runtime torch."
            ) from e
        self.names = [out.name for out in self.session.get_outputs() if out.name not in BODY_ARRAYS]

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        arrays = self.session.run(self.names, {"image": np.ascontiguousarray(image)})
        return dict(zip(self.names, arrays))

    def run_bodies(self, crops: np.ndarray, cues: np.ndarray) -> dict[str, np.ndarray]:
        inputs = {"image": np.zeros((1, 1, 3), np.uint8), "crops": crops, "cues": cues}
        return dict(zip(BODY_ARRAYS, self.session.run(BODY_ARRAYS, inputs)))


def torch_model(weights: Weights, device: str) -> Any:
    import torch

    from crowdtool.apis.torch_models import build_model

    if not weights.tensors:
        raise InputError(
            f"{weights.path} runs in ONNX Runtime on the CPU only. For torch or another device, "
            "use its checkpoint or export a .safetensors file."
        )
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device '{device}': {str(error).splitlines()[0]}"
        ) from error
    return build_model(weights).to(device)
