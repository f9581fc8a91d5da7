"""Training order and augmentation as a function of the seed and the epoch alone."""

from collections.abc import Iterator, Sized
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from mmengine.dist import get_dist_info
from torch.utils.data import Sampler

from crowdtool.registry import DATA_SAMPLERS


class Draw(NamedTuple):
    frame: int
    seed: int


@runtime_checkable
class Weighted(Protocol):
    """A dataset that says how often each of its frames comes up. None is evenly."""

    weights: np.ndarray | None


@runtime_checkable
class SetsEpochSize(Protocol):
    epoch_size: int


@DATA_SAMPLERS.register_module()
class SeededSampler(Sampler[Draw]):
    """Shuffled frames, each with the seed of its augmentation.

    A run therefore sees the same crops with any number of workers, and after resuming.
    An epoch is one pass over the frames, or `epoch_size` draws, which the dataset may set too.
    """

    def __init__(self, dataset: Sized, seed: int = 0, epoch_size: int | None = None) -> None:
        self.frames, self.seed, self.epoch = len(dataset), seed, 0
        self.weights = dataset.weights if isinstance(dataset, Weighted) else None
        self.rank, self.world_size = get_dist_info()
        if not epoch_size and isinstance(dataset, SetsEpochSize):
            epoch_size = dataset.epoch_size
        self.per_rank = -(-(epoch_size or self.frames) // self.world_size)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.per_rank

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        total = self.per_rank * self.world_size
        if self.weights is None:
            passes = [rng.permutation(self.frames) for _ in range(-(-total // self.frames))]
            order = np.concatenate(passes)
        else:  # golden-ratio steps give every part its due, within each batch too
            marks = (np.arange(total) * (5**0.5 - 1) / 2 + rng.random()) % 1 * self.weights.sum()
            order = np.searchsorted(np.cumsum(self.weights)[:-1], marks)
        draws = zip(order.tolist(), rng.integers(2**63, size=total).tolist())
        return (Draw(*draw) for draw in list(draws)[self.rank :: self.world_size])
