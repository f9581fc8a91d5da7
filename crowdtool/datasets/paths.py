"""Very many paths, held once for all of a loader's workers."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch


class PackedPaths(Sequence[Path]):
    """In two tensors, which forked workers do not copy and spawned ones share.

    A list's objects would be copied into each worker, page by page, as their counts change.
    """

    def __init__(self, paths: Iterable[str | Path], root: Path = Path()) -> None:
        joined = np.frombuffer(os.fsencode("".join(f"{path}\0" for path in paths)), np.uint8)
        self.root, self.text = root, torch.tensor(joined)
        self.starts = torch.from_numpy(np.r_[0, np.flatnonzero(joined == 0) + 1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, key: Any) -> Any:
        if isinstance(index := range(len(self))[key], range):
            return [self[i] for i in index]
        start, stop = self.starts.numpy()[index : index + 2]
        return self.root / os.fsdecode(self.text.numpy()[start : stop - 1].tobytes())
