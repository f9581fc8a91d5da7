"""Batches that pass from a loader's workers through shared memory, not through a pipe."""

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from crowdtool.registry import FUNCTIONS

_ALIGN = 64


def _unpack(outline: bytes, memory: torch.Tensor, spans: Sequence[slice]) -> list[Any]:
    """Of what our own worker has just packed."""
    flat = memory.numpy()
    return pickle.loads(outline, buffers=[flat[span] for span in spans])


class _Shared(list[Any]):
    def __reduce__(self) -> Any:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(list(self), protocol=5, buffer_callback=buffers.append)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        starts = np.cumsum([0, *(len(a) + -len(a) % _ALIGN for a in arrays)]).tolist()
        spans = [slice(start, start + len(array)) for start, array in zip(starts, arrays)]
        flat = np.empty(starts[-1] + 1, np.uint8)
        for span, array in zip(spans, arrays):
            flat[span] = array
        return _unpack, (outline, torch.from_numpy(flat), spans)


@FUNCTIONS.register_module()
def shared_collate(samples: Sequence[Any]) -> list[Any]:
    """For large batches on a GPU, where reading the pipe would take longer than the step."""
    return _Shared(samples)
