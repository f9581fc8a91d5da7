"""Which checkpoints a run writes and keeps."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook

from crowdtool.engine.checkpoints import BEST, LAST, read_checkpoint
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError, check_choice
from crowdtool.registry import HOOKS

_SIGNS = {"less": 1, "greater": -1}
_RULES = dict.fromkeys(("mae", "rmse", "nae", "pp_mae"), "less") | dict.fromkeys(
    ("moda", "modp", "precision", "recall", "f1"), "greater"
)
_OURS = re.compile(r"(best|last|(best_.+_)?(epoch|iter)_\d+)\.pth")


def _listed(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _sign(metric: str, rule: str | None) -> int:
    """1 if less is better, and -1 if more is."""
    if not (rule := rule or _RULES.get(metric.rpartition("/")[2])):
        raise InputError(
            f"Cannot tell whether more '{metric}' is better. Check that name, or give the "
            "checkpoint hook rule='less' or rule='greater'."
        )
    return _SIGNS[check_choice("checkpoint rule", rule, _SIGNS)]


@HOOKS.register_module(name=["BestAndLastHook", "CheckpointHook"])
class CheckpointHook(Hook):
    """Writes last.pth after every epoch, and best.pth when validation improves on `metric`.

    Args:
        higher_is_better: of `metric`. By default its name tells.
        interval: also write epoch_N.pth this often, or iter_N.pth when training by iterations.
        max_keep_ckpts, save_begin, save_last, save_optimizer: of those files, as in mmengine.
        save_best: metrics, each of which keeps a best_METRIC_epoch_N.pth. The first takes the
            place of `metric`, and "auto" is `metric`.
        rule: "less" or "greater", for all of `save_best` or for each.
        by_epoch: if given, it must agree with `train_cfg`.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        metric: str | None = None,
        higher_is_better: bool | None = None,
        interval: int = -1,
        max_keep_ckpts: int = -1,
        save_begin: int = 0,
        save_last: bool = True,
        save_optimizer: bool = True,
        save_best: str | Sequence[str] | None = None,
        rule: str | Sequence[str] | None = None,
        by_epoch: bool | None = None,
    ) -> None:
        if interval < 1 and (max_keep_ckpts > 0 or save_begin or not save_optimizer):
            raise InputError(
                "max_keep_ckpts, save_begin and save_optimizer apply to numbered checkpoints. "
                "Give the checkpoint hook an interval."
            )
        self.interval, self.max_keep_ckpts, self.save_begin = interval, max_keep_ckpts, save_begin
        self.save_last, self.save_optimizer, self.by_epoch = save_last, save_optimizer, by_epoch
        self.save_best = [(metric or n) if n == "auto" else n for n in _listed(save_best)]
        names, rules = self.save_best or _listed(metric), _listed(rule)
        if len(rules) > len(names) or len(rules) not in (0, 1, len(names)):
            raise InputError("The checkpoint hook takes one rule, or one for each of save_best.")
        stated = {} if higher_is_better is None else {metric: [*_SIGNS][bool(higher_is_better)]}
        stated |= zip(names, rules * len(names))
        self.goals = {name: _sign(name, stated.get(name)) for name in names}

    def before_train(self, runner: CrowdRunner) -> None:
        if self.by_epoch not in (None, runner.by_epoch):
            raise InputError(
                f"The checkpoint hook has by_epoch={self.by_epoch}, but train_cfg trains by "
                f"{runner.step_name}. Leave by_epoch out: the interval follows train_cfg."
            )
        if self.save_best and runner.val_loop is None:
            raise InputError("save_best needs validation, and this config has none.")
        self.folder, self.saved_step = Path(runner.work_dir), runner.step
        self.leads = leading_hook(runner) is self
        self.validated_step: int | None = None
        if self.leads:
            _set_aside_other_runs(runner)

    def _improves(self, runner: CrowdRunner, metric: str, score: float) -> bool:
        best, sign = runner.record.get("best", {}), self.goals[metric]
        scores = {best.get("metric"): best.get("score")} | runner.record.get("best_scores", {})
        return metric not in scores or sign * score < sign * scores[metric]

    def after_val_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        self.validated_step = runner.step
        scores = {n: metrics[check_choice("checkpoint metric", n, metrics)] for n in self.goals}
        better = {name: s for name, s in scores.items() if self._improves(runner, name, s)}
        if self.leads and (first := next(iter(self.goals), None)) in better:
            best = {"metric": first, "score": scores[first], runner.step_name: runner.step}
            runner.record["best"] = best
            runner.save_checkpoint(runner.work_dir, BEST, save_optimizer=False)
        for name in filter(better.__contains__, self.save_best):
            self._save(runner, f"best_{name.replace('/', '_')}_", keep=1, save_optimizer=False)
        self.better = better

    def after_val(self, runner: CrowdRunner) -> None:
        # Only now, so that a second hook judges by the same earlier scores as the first.
        runner.record["best_scores"] = runner.record.get("best_scores", {}) | self.better

    @master_only
    def _save(self, runner: CrowdRunner, prefix: str, keep: int, save_optimizer: bool) -> None:
        prefix += f"{runner.step_name}_"
        runner.save_checkpoint(runner.work_dir, f"{prefix}{runner.step}.pth", save_optimizer)
        steps = sorted(
            int(match[1])
            for path in self.folder.iterdir()
            if (match := re.fullmatch(rf"{re.escape(prefix)}([1-9]\d*)\.pth", path.name))
        )
        for step in steps[:-keep] if keep > 0 else ():
            (self.folder / f"{prefix}{step}.pth").unlink()

    def _save_due(self, runner: CrowdRunner, ended: bool = False) -> None:
        """Called when the next step starts, so that a resumed run never skips a validation."""
        if (step := runner.step) == self.saved_step:
            return
        self.saved_step, since = step, step - self.save_begin
        due = since >= 0 and since % max(self.interval, 1) == 0
        if numbered := self.interval > 0 and (due or (ended and self.save_last)):
            self._save(runner, "", self.max_keep_ckpts, self.save_optimizer)
        epoch_ended = runner.by_epoch or step % len(runner.train_dataloader) == 0
        if self.leads and (epoch_ended or ended or numbered or step == self.validated_step):
            runner.save_checkpoint(runner.work_dir, LAST)

    def before_train_epoch(self, runner: CrowdRunner) -> None:
        self._save_due(runner)

    def before_train_iter(self, runner: CrowdRunner, *_: Any, **__: Any) -> None:
        self._save_due(runner)

    def after_train(self, runner: CrowdRunner) -> None:
        self._save_due(runner, ended=True)
        if self.leads:
            name = BEST if "best" in runner.record else LAST
            runner.logger.info(f"Trained. The checkpoint to test is {self.folder / name}")


def leading_hook(runner: CrowdRunner) -> CheckpointHook | None:
    """The one that writes last.pth and best.pth. Any other only adds files."""
    return next((hook for hook in runner.hooks if isinstance(hook, CheckpointHook)), None)


@master_only
def _set_aside_other_runs(runner: CrowdRunner) -> None:
    """Move away what this run would overwrite, unless it is this run's own past."""
    folder, source = Path(runner.work_dir).resolve(), runner.resumed_from
    for torn in folder.glob(".*.pth.*.tmp"):
        torn.unlink()  # left by a kill in the middle of a save
    if source == folder / LAST:
        return
    others = [path for path in folder.iterdir() if _OURS.fullmatch(path.name)]
    if source is not None and source.parent == folder:
        others = [path for path in others if read_checkpoint(path)["meta"]["iter"] > runner.iter]
    if others := [*others, *folder.glob("report.*")]:
        kept = Path(tempfile.mkdtemp(prefix=f"before_{runner.timestamp}_", dir=folder))
        for path in others:
            path.rename(kept / path.name)
        advice = "" if source else " This run starts afresh: pass --resume to continue a run."
        runner.logger.warning(f"An earlier run's checkpoints and report moved to {kept}.{advice}")
    if not (folder / BEST).exists():
        runner.record.pop("best", None)
        runner.record.pop("best_scores", None)
