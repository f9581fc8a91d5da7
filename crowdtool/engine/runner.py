"""mmengine's Runner, with checkpoints of plain data and a quieter console."""

import atexit
import copy
import gc
import logging
import os
import warnings
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import all_gather_object, barrier, is_distributed, master_only
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.runner import BaseLoop, CheckpointLoader, IterBasedTrainLoop, Runner

from crowdtool import __version__
from crowdtool.engine.checkpoints import load_fitting_weights, load_weights, write_checkpoint
from crowdtool.engine.checks import check_sampler, check_schedulers
from crowdtool.engine.config import complete, optimisation
from crowdtool.engine.config_text import config_text
from crowdtool.engine.devices import use_device
from crowdtool.errors import InputError
from crowdtool.evaluation.predictor import Predictor
from crowdtool.io.files import write_text
from crowdtool.models import DomainAdapter
from crowdtool.registry import FUNCTIONS, RUNNERS


def _leave_group() -> None:
    """End gloo's threads. One that frees a tensor while Python shuts down aborts the process."""
    gc.collect()  # a finished runner is a cycle of references, and holds the group
    if is_distributed():
        torch.distributed.destroy_process_group()


def gather_in_order(own: list[Any], loader: Any) -> list[Any]:
    """Every process's items in the dataset's order, without those repeated to even them out."""
    in_order = [item for turn in zip(*all_gather_object(own)) for item in turn]
    return in_order[: len(loader.dataset)]


@RUNNERS.register_module()
class CrowdRunner(Runner):
    """`record` describes the training run. It travels in checkpoints, and reports print it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record: dict[str, Any] = {}
        self.resumed_from: Path | None = None
        super().__init__(*args, **kwargs)
        self._console.setLevel(self._console_level)

    @classmethod
    def from_cfg(cls, cfg: Any) -> Any:
        """`cfg` may come from `load_config` or straight from mmengine's `Config.fromfile`."""
        config = copy.deepcopy(cfg) if isinstance(cfg, Config) else Config(copy.deepcopy(cfg))
        return super().from_cfg(complete(config))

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
        self.device = use_device(self.cfg.get("device"), self.distributed)
        # mmengine would look for a GPU.
        if self.launcher == "pytorch" and self.device.type == "cpu" and not is_distributed():
            torch.distributed.init_process_group("gloo")
            atexit.register(_leave_group)
        with warnings.catch_warnings():
            # Workers are forked, to share the data. Python's own default is not the user's choice.
            warnings.filterwarnings("ignore", ".* the previous setting `forkserver`")
            super().setup_env(env_cfg)

    @staticmethod
    def build_dataloader(dataloader: Any, *args: Any, **options: Any) -> Any:
        # mmengine looks these up among its own functions only, whatever the default scope.
        for name in ("collate_fn", "worker_init_fn") if isinstance(dataloader, dict) else ():
            if isinstance(given := dataloader.get(name), dict) and isinstance(given["type"], str):
                dataloader = {**dataloader, name: {**given, "type": FUNCTIONS.get(given["type"])}}
        return Runner.build_dataloader(dataloader, *args, **options)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "after_run":
            barrier()  # so that every process finds the files that the first one writes

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        if self.distributed and self.device.type == "cpu":
            if model_wrapper_cfg or self.cfg.get("sync_bn"):
                raise InputError("model_wrapper_cfg and sync_bn need GPUs. Leave them out on CPUs.")
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(
                model, broadcast_buffers=False, find_unused_parameters=unused
            )
        if model_wrapper_cfg and not self.distributed:
            raise InputError("model_wrapper_cfg needs several processes. Use tools/dist_train.sh.")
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
        write_text(Path(self.log_dir, "config.py"), config_text(self.cfg))

    @property
    def _unwrapped(self) -> Any:
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def estimator(self) -> Any:
        """Without any `DomainAdapter` around it, so its checkpoints serve plain configs too."""
        model = self._unwrapped
        return model.estimator if isinstance(model, DomainAdapter | Predictor) else model

    @property
    def _discriminator(self) -> torch.nn.Module:
        model = self._unwrapped
        return model.discriminator if isinstance(model, DomainAdapter) else torch.nn.Identity()

    @property
    def by_epoch(self) -> bool:
        return not isinstance(self.train_loop, IterBasedTrainLoop)

    @property
    def step_name(self) -> str:
        return "epoch" if self.by_epoch else "iter"

    @property
    def step(self) -> int:
        """Epochs or iterations done, whichever `train_cfg` counts."""
        return self.epoch if self.by_epoch else self.iter

    def train(self) -> torch.nn.Module:
        if self._train_loop is None:
            raise InputError(f"{self.cfg.filename} has no train_cfg, so it cannot train.")
        # First, so that weights which cannot be had stop the run before its data is made.
        if self._load_from is None:
            super()._init_model_weights()
        check_sampler(self.train_dataloader)
        return super().train()

    def _init_model_weights(self) -> None:
        """Already done by `train`."""

    def build_param_scheduler(self, scheduler: Any) -> Any:
        rates = [group["lr"] for group in self.optim_wrapper.optimizer.param_groups]
        schedulers = super().build_param_scheduler(scheduler)
        check_schedulers(schedulers, rates, self.optim_wrapper.optimizer, self.by_epoch)
        return schedulers

    @master_only
    def save_checkpoint(  # type: ignore[override]
        self, out_dir: str, filename: str, save_optimizer: bool = True
    ) -> None:
        """Call between steps, after validation."""
        epoch = self.iter // len(self.train_dataloader)
        meta = {"epoch": epoch, "iter": self.iter, "seed": self.seed, "crowdtool": __version__}
        checkpoint = {
            "meta": self.record | meta | {"cfg": config_text(self.cfg)},
            "state_dict": self.estimator.state_dict(),
        }
        if save_optimizer:
            checkpoint["discriminator"] = self._discriminator.state_dict()
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
            checkpoint["param_schedulers"] = [s.state_dict() for s in self.param_schedulers or []]
            checkpoint["optimisation"] = optimisation(self.cfg)
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        write_checkpoint(Path(out_dir, filename), checkpoint)

    def load_checkpoint(self, filename: str, map_location: Any = "cpu") -> dict[str, Any]:  # type: ignore[override]
        checkpoint = CheckpointLoader.load_checkpoint(str(filename), map_location)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        starts_run = isinstance(self._train_loop, BaseLoop) and not self._resume
        if starts_run and self.cfg.get("partial_load"):
            self.logger.warning(load_fitting_weights(self.estimator, checkpoint, filename))
        else:
            advice = ", or set partial_load=True to start from those that fit" * starts_run
            load_weights(self.estimator, checkpoint, filename, advice)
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
        now = optimisation(self.cfg)
        for setting, then in checkpoint.get("optimisation", {}).items():
            if now[setting] != then:  # the stored state would overrule the config
                raise InputError(
                    f"{filename} was trained with another {setting}. Resume with the same one, or "
                    "start a new run from this file with load_from and another --work-dir."
                )
        self.train_loop._epoch = self.record["epoch"] if self.by_epoch else 0
        self.train_loop._iter = self.record["iter"]
        load_weights(self._discriminator, checkpoint["discriminator"], filename)
        self.optim_wrapper.load_state_dict(checkpoint["optimizer"])
        for scheduler, state in zip(self.param_schedulers or [], checkpoint["param_schedulers"]):
            scheduler.load_state_dict(state)
        self.resumed_from = Path(filename).expanduser().resolve()
        self.logger.info(f"Resuming after {self.step_name} {self.step}")

    def predict_with(self, predictor: Predictor) -> None:
        """Test `predictor` in place of the model."""
        self.model, self._has_loaded = predictor, True

    @property
    def predictor(self) -> Predictor:
        """What a test runs."""
        model = self._unwrapped
        return model if isinstance(model, Predictor) else Predictor(self.estimator, model.test_step)
