"""The learning-rate schedule and mixed precision on the CPU."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper, _ParamScheduler

from crowdtool.errors import check_choice
from crowdtool.registry import OPTIM_WRAPPERS, PARAM_SCHEDULERS


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """bfloat16 on the CPU, which mmengine's AmpOptimWrapper refuses. It needs no loss scaling."""

    def __init__(self, optimizer: Any, dtype: str = "bfloat16", **options: Any) -> None:
        check_choice("mixed-precision dtype on a CPU", dtype, ["bfloat16"])
        super().__init__(optimizer, **options)

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16):
            yield


@PARAM_SCHEDULERS.register_module()
class WarmupCosine(_ParamScheduler):
    """Linear from `start_lr` over the first `warmup` fraction of a run, then cosine to `end_lr`.

    Give it `by_epoch=False`. It then follows the length of the run by itself.
    """

    def __init__(
        self,
        optimizer: OptimWrapper,
        warmup: float,
        start_lr: float = 5e-7,
        end_lr: float = 1e-7,
        **options: Any,
    ) -> None:
        self.warmup, self.start_lr, self.end_lr = warmup, start_lr, end_lr
        super().__init__(optimizer, param_name="lr", **options)

    def _get_value(self) -> list[float]:
        done = self.last_step / (self.end - self.begin)
        if done < self.warmup:
            low, share = self.start_lr, done / self.warmup
        else:
            angle = math.pi * (done - self.warmup) / (1 - self.warmup)
            low, share = self.end_lr, (1 + math.cos(angle)) / 2
        return [low + (peak - low) * share for peak in self.base_values]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # The end stays the config's, so that a run resumed with more epochs goes on learning.
        super().load_state_dict(state_dict | {"end": self.end})
