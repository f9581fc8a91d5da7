"""Training for a number of iterations."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from mmengine import runner
from torch.utils.data import DataLoader

from crowdtool.registry import LOOPS

_WORKERS = ("num_workers", "worker_init_fn", "prefetch_factor", "multiprocessing_context")
_KEPT = (*_WORKERS, "collate_fn", "pin_memory", "timeout")


class _EndlessBatches:
    """A loader's epochs, one after another. mmengine's own sleeps after each."""

    def __init__(self, loader: Any) -> None:
        self.loader, self.skipped = loader, 0
        self.batches: Iterator[Any] | None = None

    def skip_iter(self, iterations: int) -> None:
        self.skipped = iterations

    def _indices(self) -> Iterator[Any]:
        sampler = self.loader.batch_sampler.sampler
        for epoch in count():
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
            yield from self.loader.batch_sampler

    def __next__(self) -> Any:
        if self.batches is None:
            settings = {name: getattr(self.loader, name) for name in _KEPT}
            indices = islice(self._indices(), self.skipped, None)  # no skipped image is read
            self.batches = iter(DataLoader(self.loader.dataset, batch_sampler=indices, **settings))
        return next(self.batches)


@LOOPS.register_module()
class IterBasedTrainLoop(runner.IterBasedTrainLoop):
    """Draws the batches of training by epochs, and resumes at the batch where it stopped."""

    def run(self) -> Any:
        self.dataloader_iterator: Any = _EndlessBatches(self.dataloader)
        try:
            return super().run()
        finally:
            del self.dataloader_iterator  # which ends its workers
