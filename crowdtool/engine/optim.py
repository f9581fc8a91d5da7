"""Parameter groups, the learning-rate schedule and mixed precision on the CPU."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper, _ParamScheduler

from crowdtool.registry import (
    OPTIM_WRAPPER_CONSTRUCTORS,
    OPTIM_WRAPPERS,
    OPTIMIZERS,
    PARAM_SCHEDULERS,
)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class GroupedConstructor:
    """No weight decay on biases and norms, and `paramwise_cfg.backbone_lr_mult`.

    It makes four groups where mmengine makes one per tensor, so a fused optimiser pays off.
    """

    def __init__(
        self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, Any] | None = None
    ) -> None:
        self.wrapper = {"type": "OptimWrapper", **optim_wrapper_cfg}
        self.backbone_lr_mult = (paramwise_cfg or {}).get("backbone_lr_mult", 1.0)

    def __call__(self, model: torch.nn.Module) -> OptimWrapper:
        settings = self.wrapper["optimizer"]
        groups: dict[tuple[bool, bool], dict[str, Any]] = {}
        for name, parameter in model.named_parameters():
            in_backbone, decays = "backbone" in name.split("."), parameter.ndim > 1
            group = groups.setdefault((in_backbone, decays), {"params": []})
            group["params"].append(parameter)
            group["lr"] = settings["lr"] * (self.backbone_lr_mult if in_backbone else 1.0)
            group["weight_decay"] = settings.get("weight_decay", 0.0) if decays else 0.0
        optimizer = OPTIMIZERS.build({**settings, "params": list(groups.values())})
        return OPTIM_WRAPPERS.build(self.wrapper | {"optimizer": optimizer})


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """bfloat16 on the CPU, which mmengine's AmpOptimWrapper refuses. It needs no loss scaling."""

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16):
            yield


@PARAM_SCHEDULERS.register_module()
class WarmupCosine(_ParamScheduler):
    """Linear from `start_lr` over the first `warmup` fraction of a run, then cosine to `end_lr`.

    Give it `by_epoch=False`. It then follows `train_cfg.max_epochs` by itself.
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
