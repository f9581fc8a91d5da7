"""Ways to turn an (H, W, 3) RGB image into Gauge's (4, h, w) maps."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from crowdtool.engine.weights import Weights, build_model
from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.structures import CrowdSample

Runtime = Callable[[np.ndarray], np.ndarray]


def with_weights(weights: Weights) -> Any:
    """The stored graph as a whole ONNX model."""
    import onnx

    with reading(weights.path, "weights file"):
        proto = onnx.load_model_from_string(weights.graph or b"")
        for tensor in proto.graph.initializer:
            if tensor.external_data:
                raise InputError(f"{weights.path}: refused, because its graph reads other files.")
            if not tensor.raw_data and all(tensor.dims):
                tensor.raw_data = (
                    weights.tensors[tensor.name.removeprefix("model.")].astype("<f4").tobytes()
                )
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
    options.log_severity_level, options.enable_mem_pattern = 3, False
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def onnx_runtime(weights: Weights) -> Runtime:
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    content = with_weights(weights).SerializeToString()
    try:
        session = onnx_session(content)
    except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented) as e:
        raise InputError(
            f"{weights.path}: ONNX Runtime cannot load its graph ({' '.join(str(e).split())}). "
            "Upgrade onnxruntime, or use --runtime torch."
        ) from e
    return lambda image: session.run(None, {"image": np.ascontiguousarray(image)})[0]


def torch_model(weights: Weights, device: str) -> Any:
    import torch

    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device '{device}': {str(error).splitlines()[0]}"
        ) from error
    return build_model(weights).to(device)


def torch_runtime(model: Any) -> Runtime:
    return lambda image: (
        model(model.data_preprocessor([CrowdSample(image)])["inputs"])[0].cpu().numpy()
    )
