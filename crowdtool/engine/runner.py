"""mmengine's Runner, with checkpoints of plain data and a quieter console."""

import logging
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.logging import MMLogger
from mmengine.model import is_model_wrapper
from mmengine.runner import CheckpointLoader, Runner

from crowdtool import __version__
from crowdtool.engine.checkpoints import load_weights, write_checkpoint
from crowdtool.errors import InputError


class CrowdRunner(Runner):
    """`record` describes the training run. It travels in checkpoints, and reports print it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record: dict[str, Any] = {}
        super().__init__(*args, **kwargs)
        self._console.setLevel(self._console_level)

    def build_logger(self, *args: Any, **kwargs: Any) -> Any:
        # mmengine shares loggers by name, and two runs in one second would share a log file.
        while MMLogger.check_instance_created(self._experiment_name):
            self._experiment_name += "+"
        # The pages of environment, config and hook order go to the log file only.
        logger = super().build_logger(*args, **kwargs)
        self._console = logger.handlers[0]
        self._console_level = self._console.level
        self._console.setLevel(max(logging.WARNING, self._console_level))
        return logger

    @master_only
    def dump_config(self) -> None:
        # Beside the log: at the top of the work folder it could overwrite the user's own config.
        self.cfg.dump(str(Path(self.log_dir, "config.py")))

    @property
    def _unwrapped(self) -> Any:
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def estimator(self) -> Any:
        """Without any `DomainAdapter` around it, so its checkpoints serve plain configs too."""
        return getattr(self._unwrapped, "estimator", self._unwrapped)

    @property
    def _discriminator(self) -> torch.nn.Module:
        return getattr(self._unwrapped, "discriminator", torch.nn.Identity())

    def train(self) -> torch.nn.Module:
        # First, so that weights which cannot be had stop the run before its data is made.
        if self._load_from is None:
            super()._init_model_weights()
        return super().train()

    def _init_model_weights(self) -> None:
        """Already done by `train`."""

    @master_only
    def save_checkpoint(  # type: ignore[override]
        self, out_dir: str, filename: str, save_optimizer: bool = True
    ) -> None:
        """Call between epochs, after validation."""
        meta = {"epoch": self.epoch, "iter": self.iter, "seed": self.seed, "crowdtool": __version__}
        checkpoint = {
            "meta": self.record | meta | {"cfg": self.cfg.pretty_text},
            "state_dict": self.estimator.state_dict(),
        }
        if save_optimizer:
            checkpoint["discriminator"] = self._discriminator.state_dict()
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
            checkpoint["param_schedulers"] = [s.state_dict() for s in self.param_schedulers or []]
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        write_checkpoint(Path(out_dir, filename), checkpoint)

    def load_checkpoint(self, filename: str, map_location: Any = "cpu") -> dict[str, Any]:  # type: ignore[override]
        checkpoint = CheckpointLoader.load_checkpoint(str(filename), map_location)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        load_weights(self.estimator, checkpoint, filename)
        self.record = dict(checkpoint.get("meta", {}))
        self._has_loaded = True
        return checkpoint

    def resume(self, filename: str) -> None:  # type: ignore[override]
        # Unlike mmengine's, this never executes a config stored in the file.
        checkpoint = self.load_checkpoint(filename)
        if "optimizer" not in checkpoint:
            raise InputError(f"{filename} holds weights only. Resume from the run's last.pth.")
        if self.record["seed"] != self.seed:
            raise InputError(
                f"{filename} was trained with another seed. Resume with "
                f"--cfg-options randomness.seed={self.record['seed']}."
            )
        self.train_loop._epoch, self.train_loop._iter = self.record["epoch"], self.record["iter"]
        load_weights(self._discriminator, checkpoint["discriminator"], filename)
        self.optim_wrapper.load_state_dict(checkpoint["optimizer"])
        for scheduler, state in zip(self.param_schedulers or [], checkpoint["param_schedulers"]):
            scheduler.load_state_dict(state)
        self.logger.info(f"Resuming after epoch {self.epoch} of {self.max_epochs}")
