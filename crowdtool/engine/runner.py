"""mmengine's Runner, with checkpoints of plain data and a quieter console."""

import atexit
import gc
import logging
import os
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import barrier, is_distributed, master_only
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.runner import CheckpointLoader, Runner

from crowdtool import __version__
from crowdtool.engine.checkpoints import load_weights, write_checkpoint
from crowdtool.errors import InputError


def _leave_group() -> None:
    """End gloo's threads. One that frees a tensor while Python shuts down aborts the process."""
    gc.collect()  # a finished runner is a cycle of references, and holds the group
    if is_distributed():
        torch.distributed.destroy_process_group()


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

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.launcher == "pytorch" and "RANK" not in os.environ:
            raise InputError(
                "--launcher pytorch needs torchrun. Use tools/dist_train.sh or dist_test.sh."
            )
        # mmengine would look for a GPU.
        if self.launcher == "pytorch" and get_device() == "cpu" and not is_distributed():
            torch.distributed.init_process_group("gloo")
            atexit.register(_leave_group)
        super().setup_env(env_cfg)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "after_run":
            barrier()  # so that every process finds the files that the first one writes

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        if self.distributed and get_device() == "cpu":
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(
                model, broadcast_buffers=False, find_unused_parameters=unused
            )
        return super().wrap_model(model_wrapper_cfg, model)

    def _maybe_compile(self, target: str) -> None:
        """Only backbones and necks. The rest has NumPy labels, whose sizes change at every step."""
        if options := self.cfg.get("compile"):
            for name, part in self.estimator.named_modules():
                if name.rpartition(".")[2] in ("backbone", "neck"):
                    part.compile(**options if isinstance(options, dict) else {})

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
