"""What stands in for a model in a test."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import nn

Step = Callable[[Sequence[Any]], list[Any]]  # samples in; the same samples with predictions out


class Predictor(nn.Module):
    """One way to predict with `estimator`.

    Args:
        method: names it in reports. None is the model's own single pass.
        counted_step: the same work in torch, whose FLOPs can be counted, if `test_step` is not.
    """

    def __init__(
        self,
        estimator: nn.Module,
        test_step: Step,
        method: str | None = None,
        counted_step: Step | None = None,
    ) -> None:
        super().__init__()
        self.estimator, self.test_step, self.method = estimator, test_step, method
        self.counted_step = counted_step or test_step
