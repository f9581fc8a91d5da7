"""The weights in a checkpoint that other people's code wrote. Nothing in the file is run."""

import pickle
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch

from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.io.old_torch import BESIDE_WEIGHTS, MAGIC, Ignored, load_old_torch

MAX_HDF5_BYTES = 2**28  # of arrays, which compression can make far larger than their file


def _read_hdf5(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        # Links and external storage would read other files.
        own = {n: file[n] for n in file if isinstance(file.get(n, getlink=True), h5py.HardLink)}
        arrays = {
            name: array
            for name, array in own.items()
            if isinstance(array, h5py.Dataset) and not (array.external or array.is_virtual)
        }
        if sum(array.nbytes for array in arrays.values()) > MAX_HDF5_BYTES:
            raise InputError(f"{path} holds over {MAX_HDF5_BYTES // 2**20} MB, so it is not MCNN.")
        return {name: np.asarray(array) for name, array in arrays.items()}


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        if file.peek(len(MAGIC)).startswith(MAGIC):
            return load_old_torch(file)
        if file.peek(4).startswith(b"PK\x03\x04"):  # a zip archive
            with torch.serialization.safe_globals([(Ignored, name) for name in BESIDE_WEIGHTS]):
                return torch.load(file, "cpu", weights_only=True)
    if not h5py.is_hdf5(path):
        raise InputError(
            f"{path} is neither a torch checkpoint nor an HDF5 file. Check that its download "
            "finished, and unpack it if it is an archive."
        )
    return _read_hdf5(path)


def read_authors_file(path: Path) -> dict[str, torch.Tensor]:
    """The tensors of a torch or HDF5 file by name, without the rest of a training run's state."""
    with reading(path, "checkpoint"):
        try:
            stored = _read(path)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path}: refused, because it is not a checkpoint of tensors and plain data, and "
                "loading it could run code. Give the file of weights that the authors published."
            ) from error
        stored = stored if isinstance(stored, dict) else {}
        if "format_version" in stored:
            raise InputError(f"{path} is a checkpoint of crowdtool already. Use it as it is.")
        inner = (stored.get(key) for key in ("state_dict", "model_state_dict", "model"))
        state = next((state for state in inner if isinstance(state, dict)), stored)
        if not state or not all(isinstance(x, torch.Tensor | np.ndarray) for x in state.values()):
            raise InputError(f"{path} does not hold a network's weights by name.")
        # Training on several devices puts "module." before every name.
        return {str(k).removeprefix("module."): torch.as_tensor(x) for k, x in state.items()}
