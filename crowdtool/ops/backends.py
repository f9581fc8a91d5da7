"""Choosing an op's implementation, and running Numba kernels on torch's thread count."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from types import ModuleType

import torch

BACKENDS = ("reference", "cpu", "cuda")
_HAS_TRITON = find_spec("triton") is not None


def choose_backend(device: torch.device, backend: str | None) -> str:
    """Numba on the CPU, Triton on CUDA where it is installed, and plain torch elsewhere."""
    if backend is not None:
        if backend not in BACKENDS:
            raise ValueError(f"backend must be one of {BACKENDS}, got {backend!r}")
        return backend
    if torch.onnx.is_in_onnx_export():
        return "reference"
    if device.type == "cpu" or (device.type == "cuda" and _HAS_TRITON):
        return device.type
    return "reference"


def load_kernels(op: str, backend: str) -> ModuleType:
    """Imported on first use, so that importing crowdtool compiles nothing."""
    return import_module(f"crowdtool.ops.{op}.{backend}")


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # One pool per process: a forked DataLoader worker inherits the parent's without its threads.
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="crowdtool-op")


def run_split(kernel: Callable[..., None], length: int, work: float, *args: object) -> None:
    """Call a `nogil` kernel as `kernel(start, stop, *args)` over slices of `range(length)`.

    Numba's own OpenMP layer aborts in a forked worker, so the threads are ours. `work` is a
    rough count of operations: a small job stays on the calling thread.
    """
    parts = max(1, min(torch.get_num_threads(), length, int(work // 200_000)))
    edges = [length * part // parts for part in range(parts + 1)]
    others = [
        _pool(os.getpid()).submit(kernel, start, stop, *args) for start, stop in pairwise(edges[1:])
    ]
    kernel(edges[0], edges[1], *args)
    for other in others:
        other.result()
