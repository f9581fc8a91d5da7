"""The tests of several folds as one. A fold's dataset has the title "NAME, fold N"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from crowdtool.errors import InputError
from crowdtool.evaluation.exposure import flags
from crowdtool.io.files import reading
from crowdtool.registry import components

Tested = tuple[Path, dict[str, Any]]  # a run's folder and its report
_FOLD = re.compile(r", fold (\d+)")


def _fold(protocol: dict[str, Any]) -> tuple[str, int] | None:
    name, *rest = _FOLD.split(protocol.get("dataset", ""))
    return (name, int(rest[0])) if rest[1:] == [""] else None


def check_fold(trained: dict[str, Any], tested: dict[str, Any]) -> None:
    """Refuse the test images of one fold to a model that was trained on another."""
    if not (now := _fold(tested)) or tested["split"] != "test":
        return
    for then in map(_fold, trained.get("parts", {"": trained}).values()):
        if then and then[0] == now[0] and then[1] != now[1]:
            raise InputError(
                f"The checkpoint was trained on fold {then[1]} of {now[0]}, so it has learnt the "
                f"test images of fold {now[1]}. Test it on its own fold, as with "
                f"--cfg-options data.fold={then[1]}."
            )


def _experiment(report: dict[str, Any]) -> str:
    """Equal for runs that differ only in their fold and seed."""
    training, protocol = report["training"], report["protocol"] | {"frames": None}
    origin = training.get("recipe", report["checkpoint"]), training.get("earlier_data")
    facts = report["recipe"], report.get("inference"), origin, protocol, flags(report)
    return _FOLD.sub("", repr(facts))


def _pooled(folds: Sequence[Tested]) -> Tested:
    """Every score is taken anew over all the frames. The rest is the first fold's."""
    from crowdtool.evaluation.report import summarize  # loads matplotlib

    (folder, first), known = folds[0], components()["METRICS"]
    frames = [frame for _, report in folds for frame in report["frames"]]
    # By exact name, since a registry would import any module that a report names.
    settings = [dict(own) for own in first["evaluator"] if own.get("type") in known]
    metrics = [known[own.pop("type")](**own) for own in settings]
    for metric in metrics:
        metric.frames = frames
        metric.dataset_meta = first["protocol"] | first["training"].get("mean_volumes", {})
    numbers = ", ".join(_FOLD.findall(report["protocol"]["dataset"])[0] for _, report in folds)
    name = _FOLD.sub(f", folds {numbers} pooled", first["protocol"]["dataset"])
    return folder, first | summarize(metrics, first["protocol"]["size_bins"]) | {
        "protocol": first["protocol"] | {"dataset": name, "frames": len(frames)},
        "frames": frames,
    }


def pool_folds(runs: Sequence[Tested]) -> list[Tested]:
    """With the folds of each experiment joined. Several runs of a fold are taken by their seed."""
    kept, experiments = [], defaultdict[str, Any](lambda: defaultdict(list))
    for folder, report in runs:
        with reading(folder / "report.json", "test report"):
            fold, is_test = _fold(report["protocol"]), report["protocol"]["split"] == "test"
            if fold and is_test and "evaluator" in report:
                experiments[_experiment(report)][fold].append((folder, report))
            else:
                kept.append((folder, report))
    for folds in experiments.values():
        by_seed = (
            sorted(folds[fold], key=lambda run: run[1]["training"].get("seed", 0))
            for fold in sorted(folds)
        )
        for turn in zip_longest(*by_seed):
            own = [run for run in turn if run]
            with reading(own[0][0] / "report.json", "test report"):
                kept.append(_pooled(own) if len(own) > 1 else own[0])
    return kept
