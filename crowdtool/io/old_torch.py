"""Checkpoints from before torch 1.6, which torch itself only opens by running their code.

Such a file is five pickles in a row: a magic number, a version, facts about the machine, the
content, and the keys of its storages. Each storage's length and bytes follow in that order.
"""

import os
import pickle
from collections import OrderedDict
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
# What training scripts save beside their weights: scores, and command-line options.
BESIDE_WEIGHTS = (
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy.dtype",
    "argparse.Namespace",
)
_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4"}


class Ignored:
    """Takes the place of an object that is not needed, and keeps nothing of it."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def _tensor(
    storage: np.ndarray, offset: int, shape: Sequence[int], strides: Sequence[int], *_: Any
) -> np.ndarray:
    step = storage.itemsize
    # NumPy checks that the view stays inside the storage.
    view = np.ndarray(shape, storage.dtype, storage, offset * step, [step * n for n in strides])
    if view.size > storage.size:
        raise ValueError("a tensor is larger than its storage")
    return view


_ALLOWED = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    **{f"torch.{kind}Storage": dtype for kind, dtype in _STORAGES.items()},
    **{f"torch.cuda.{kind}Storage": dtype for kind, dtype in _STORAGES.items()},
    **dict.fromkeys((*BESIDE_WEIGHTS, "_codecs.encode"), Ignored),
}


class _TensorsOnly(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.storages: dict[str, np.ndarray] = {}
        self.room_bytes = os.fstat(file.fileno()).st_size

    def find_class(self, module: str, name: str) -> Any:
        if (known := _ALLOWED.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return known

    def persistent_load(self, saved: Any) -> np.ndarray:
        kind, dtype, key, _device, length, *view = saved
        if kind != "storage" or dtype not in _STORAGES.values() or any(view):
            raise ValueError("it holds more than plain tensors")
        if key not in self.storages:
            self.room_bytes -= length * np.dtype(dtype).itemsize
            if self.room_bytes < 0:
                raise EOFError
            self.storages[key] = np.zeros(length, dtype)
        return self.storages[key]


def load_old_torch(file: Any) -> Any:
    """The content of a binary file that is open at its start, with arrays in place of tensors."""
    for _ in range(3):
        _TensorsOnly(file).load()
    content = (reader := _TensorsOnly(file)).load()
    keys = _TensorsOnly(file).load()
    if sorted(keys) != sorted(reader.storages):
        raise ValueError("its list of storages is damaged")
    for storage in map(reader.storages.__getitem__, keys):
        length = storage.size.to_bytes(8, "little")
        if file.read(8) != length or file.readinto(storage) != storage.nbytes:
            raise EOFError
    return content
