"""Reading arrays out of pickles, as SMPL and PETS2009 ship them, without running their code."""

import copyreg
import pickle
from codecs import encode
from typing import IO, Any

import numpy as np


class Inert:
    """Takes the place of a chumpy array or a sparse matrix, and only holds its state."""

    state: dict[str, Any]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        package = module.split(".")[0]
        if package == "chumpy" or (package == "scipy" and name in ("csc_matrix", "csc_array")):
            return Inert
        allowed = {
            "ndarray": np.ndarray,
            "dtype": np.dtype,
            "_reconstruct": np.empty(0).__reduce__()[0],
            "_frombuffer": np.empty(1).__reduce_ex__(5)[0],
            "scalar": np.float64().__reduce__()[0],
            "_reconstructor": copyreg._reconstructor,  # type: ignore[attr-defined]
            "encode": encode,
            "object": object,
            "set": set,
        }
        if name not in allowed:
            raise pickle.UnpicklingError(f"it would run {module}.{name}, which is refused")
        return allowed[name]


def load_arrays(file: IO[bytes]) -> Any:
    return _ArraysOnly(file, encoding="latin1").load()
