"""A moving average of the weights."""

from typing import Any

import torch
from mmengine import hooks

from crowdtool.engine.runner import CrowdRunner
from crowdtool.registry import HOOKS, MODELS


@HOOKS.register_module()
class EMAHook(hooks.EMAHook):
    """mmengine's, with the same settings: validation and checkpoints use the averaged weights.

    As there, a checkpoint's `state_dict` holds the average and its `ema_state_dict` the weights
    in training, so testing and exporting need no hook. Thresholds and intervals are fitted on
    validation, to the averaged weights, and are never averaged themselves.
    """

    averaged: dict[str, torch.Tensor] = {}  # noqa: RUF012 (empty outside training)
    swapped = False

    def before_run(self, runner: CrowdRunner) -> None:
        """The average starts in `before_train`, once the weights are loaded."""

    def after_load_checkpoint(self, runner: CrowdRunner, checkpoint: dict[str, Any]) -> None:
        self.resumed = checkpoint.get("ema_state_dict")

    def before_train(self, runner: CrowdRunner) -> None:
        super().before_train(runner)
        self.src_model = runner.estimator
        self.ema_model = MODELS.build(self.ema_cfg, default_args={"model": self.src_model})
        learnt = dict(self.src_model.named_parameters())
        self.averaged = self.ema_model.avg_parameters = {
            name: tensor
            for name, tensor in self.ema_model.avg_parameters.items()
            if name in learnt or name.endswith((".running_mean", ".running_var"))
        }
        if runner.iter and self.resumed:
            self.ema_model.steps.copy_(self.resumed["steps"])
            in_training = {name: self.resumed[f"module.{name}"] for name in self.averaged}
            self.src_model.load_state_dict(in_training, strict=False)
        self.resumed = None

    def _swap_ema_parameters(self) -> None:
        self.swapped = not self.swapped
        state = self.src_model.state_dict() if self.averaged else {}
        for name, average in self.averaged.items():
            held = average.detach().clone()
            average.data.copy_(state[name])
            state[name].copy_(held)

    def before_save_checkpoint(self, runner: CrowdRunner, checkpoint: dict[str, Any]) -> None:
        state, aside = checkpoint["state_dict"], {"steps": self.ema_model.steps}
        for name, tensor in self.averaged.items():
            pair = state[name], tensor.detach()
            aside[f"module.{name}"], state[name] = pair[::-1] if self.swapped else pair
        checkpoint["ema_state_dict"] = aside
