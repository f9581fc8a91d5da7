"""Test the papers' three claims on simulated data, and write the tables of docs/claims.md.

Usage: python benchmarks/claims.py run [ARM ...] [--seeds N ...] [--out FOLDER]
       python benchmarks/claims.py tables

`run` trains and tests on one thread, and skips every run that has a record. It can be interrupted,
and several may work on different runs at once. `tables` needs only the records.
"""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from runs import RECORDS, score, train, write_record
from scipy import stats

from crowdtool.io.files import read_json, write_text

PAGE = Path(__file__).parents[1] / "docs/claims.md"
STORED = RECORDS / "claims"
SEEDS = (0, 1, 2)
# Validation comes once, at the end, so every arm is tested after the same number of steps.
_VOLUME = ["train_dataloader.sampler.epoch_size=800", "train_cfg.val_interval=5"]
_RIG = [
    "train_dataloader.sampler.epoch_size=270",
    "train_cfg.val_interval=5",
    "optim_wrapper.optimizer.lr=1e-3",
    "model.head.peaks.threshold=None",
    "model.head.peaks.radius=0.3",
]


class Arm(NamedTuple):
    title: str
    config: str
    overrides: list[str]


ARMS = {
    "parts": Arm("Volume on body parts", "steerer_v", _VOLUME),
    "head": Arm("Volume on the head", "steerer_head_light_demo", _VOLUME),
    "transport": Arm("Transport", "baseline_mobilenet_small", _RIG),
    "squared": Arm("Squared error", "baseline_mobilenet_mse_small", _RIG),
    "no_selection": Arm(
        "Transport, no selection", "baseline_mobilenet_small", [*_RIG, "model.view_neck=None"]
    ),
}
# Each column's metric, and 1 if more is better or -1 if less is.
COLUMNS = {
    "MAE": ("volume/mae", -1),
    "PP-MAE": ("volume/pp_mae", -1),
    "MODA": ("ground/moda", 1),
    "MODP": ("ground/modp", 1),
    "Count MAE": ("count/mae", -1),
}
MEAN = "True count x mean"  # needs no run: every volume report holds it
# The arm that should win, its rival, and the columns on which the paper says so.
CLAIMS = {
    "Volume on body parts beats volume on the head": ("parts", "head", ["MAE", "PP-MAE"]),
    "Volume on body parts beats true count x mean": ("parts", MEAN, ["MAE", "PP-MAE"]),
    "Transport beats squared error": ("transport", "squared", ["MODA", "Count MAE"]),
    "Spatial selection helps": ("transport", "no_selection", ["MODA", "Count MAE"]),
}


def run(arm, seed, out, records):
    _, config, overrides = ARMS[arm]
    name, overrides = f"{arm}_seed{seed}", [*overrides, f"randomness.seed={seed}"]
    if not (record := records / f"{name}.json").exists():
        train(config, overrides, out / name, amp=False)
        score(config, overrides, out / name, out / name / "best.pth")
        write_record(record, config, overrides, out / name, amp=False)


def read_runs(records):
    """Each arm's records."""
    return {
        arm: [read_json(path, "run's record") for path in sorted(records.glob(f"{arm}_seed*.json"))]
        for arm in ARMS
    }


def scores_of(runs, arm, column):
    metric = COLUMNS[column][0]
    if arm == MEAN:
        arm, metric = "parts", metric.replace("/", "/true_count_x_mean/")
    return np.array([record["metrics"][metric] for record in runs[arm]])


def judge(ours, theirs):
    """Our lead, the half-width of Welch's 95% interval on it, and the verdict. More is better."""
    lead = np.mean(ours) - np.mean(theirs)
    variances, freedoms = np.transpose(
        [(np.var(side, ddof=1) / len(side), len(side) - 1) for side in (ours, theirs)]
    )
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    margin = stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5
    verdict = "Holds" if lead > margin else "Does not hold" if lead < -margin else None
    return lead, margin, verdict or "Within the noise"


def _number(value, column, sign=""):
    return f"{value:{sign}.{2 if column == 'PP-MAE' else 1}f}"


def _table(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def verdicts_table(runs):
    rows = []
    for claim, (*pair, columns) in CLAIMS.items():
        for column in columns:
            ours, theirs = (COLUMNS[column][1] * scores_of(runs, arm, column) for arm in pair)
            found = ["", "Too few runs"]
            if min(len(ours), len(theirs)) >= len(SEEDS):
                lead, margin, verdict = judge(ours, theirs)
                found = [f"{_number(lead, column, '+')} ± {_number(margin, column)}", verdict]
            rows.append([claim, column, f"{len(ours)} and {len(theirs)}", *found])
    return _table(["Claim", "Score", "Seeds", "Lead", "Verdict"], rows)


def arms_table(runs, arms, columns):
    rows = []
    for arm in arms:
        title, cells = f"{ARMS[arm].title} (`{arm}`)", []
        if not runs[arm]:
            rows.append([title, "not run", *[""] * (len(columns) + 1)])
            continue
        for column in columns:
            each = scores_of(runs, arm, column)
            listed = ", ".join(_number(value, column) for value in each)
            cells.append(_number(each.mean(), column) + f" ({listed})" * (len(each) > 1))
        steps = ", ".join(dict.fromkeys(f"{record['tested_step']:,}" for record in runs[arm]))
        minutes = ", ".join(f"{record['cpu_s'] / 60:.1f}" for record in runs[arm])
        rows.append([title, *cells, steps, minutes])
        if arm == "parts":
            means = [_number(scores_of(runs, MEAN, column).mean(), column) for column in columns]
            rows.append([MEAN, *means, "", ""])
    return _table(["Arm", *columns, "Steps", "Processor minutes"], rows)


def with_tables(page, runs):
    """`page` with each table written anew between its two comments."""
    tables = {
        "verdicts": verdicts_table(runs),
        "volume": arms_table(runs, ["parts", "head"], ["MAE", "PP-MAE"]),
        "rigs": arms_table(
            runs, ["transport", "squared", "no_selection"], ["MODA", "MODP", "Count MAE"]
        ),
    }
    between = re.compile(r"<!-- table: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return between.sub(lambda m: f"<!-- table: {m[1]} -->\n{tables[m[1]]}\n<!-- end -->", page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["run", "tables"])
    parser.add_argument("arms", nargs="*", choices=ARMS, help="default: all")
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/claims"))
    parser.add_argument("--records", type=Path, default=STORED)
    args = parser.parse_args()
    if args.action == "tables":
        write_text(PAGE, with_tables(PAGE.read_text("utf-8"), read_runs(args.records)))
    else:
        for arm in args.arms or ARMS:
            for seed in args.seeds:
                run(arm, seed, args.out, args.records)
