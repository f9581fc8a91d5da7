"""Many test reports as one table for each test set, with the spread over seeds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdtool.errors import InputError
from crowdtool.evaluation.exposure import flags
from crowdtool.evaluation.folds import pool_folds
from crowdtool.evaluation.report import (
    MOST_PANELS,
    cell,
    describe,
    per_person_plots,
    picture_path,
    totals,
)
from crowdtool.evaluation.scores import error_scores
from crowdtool.io.files import read_json, reading, write_bytes
from crowdtool.io.images import read_image
from crowdtool.io.tables import as_text, csv_bytes
from crowdtool.visualization.pages import data_uri, write_page

Report = dict[str, Any]
Values = dict[str, float | None]
_LEFT_OUT = ("bias", "mean_truth", "coverage", "interval_width")  # not in the papers' tables
_FRACTIONS = ("localization/", "head_radius/", "nap/")  # which papers give in percent
_PANEL_PX = 768


class Run(NamedTuple):
    folder: Path
    report: Report
    scores: Values
    by_size: Values
    costs: Values
    analyses: dict[str, Values]


def _column(metric: str, radius: str = "") -> str:
    """ "count/mae" is "Count MAE", and "localization/within_3_px/f1" is "F1 within 3 px"."""
    kind, *row, score = metric.split("/")
    if kind == "ground":
        return f"{cell(score)} {radius}"
    return f"{cell(score)} {row[0].replace('_', ' ')}" if row else f"{cell(kind)} {cell(score)}"


def _analyses(report: Report) -> dict[str, Values]:
    """Each table's last column, by the names of its rows."""
    return {
        f"{title}: {cell([*rows[0]][-1])}": {
            cell(name): value for name, *_, value in (row.values() for row in rows)
        }
        for title, rows in report.get("analyses", {}).items()
    }


def _run(folder: Path, report: Report) -> Run:
    with reading(folder / "report.json", "test report"):
        radius = "".join(re.findall(r"Positions (within \S+ m)", " ".join(report["by_crowd_size"])))
        scores: Values = {
            _column(name, radius): value * (100 if name.startswith(_FRACTIONS) else 1)
            for name, value in report["metrics"].items()
            if not name.endswith(_LEFT_OUT) and "true_count_x_mean" not in name
        }
        by_size = {
            f"{title.split()[0]} {cell(score)}, {row['people']}": row[score]
            for title, rows in report["by_crowd_size"].items()
            for row in rows
            for score in ("mae", "rmse")
            if score in row and row["method"] == "model" and row["people"] != "All"
        }
        training_s = report["training"].get("training_s")
        costs = {
            "Parameters (M)": report["parameters"] / 1e6,
            "GFLOPs": report["flops"] / 1e9,
            "Memory (MB)": report["peak_bytes"] / 1e6,
            "Time (ms)": 1000 * report["seconds_per_frame"],
            "Training (min)": training_s and training_s / 60,
        }
        return Run(folder, report, scores, by_size, costs, _analyses(report))


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """Reports, or folders that hold them at any depth. Those of a run set aside are left out."""
    found: dict[Path, None] = {}
    for path in paths:
        inside = (
            p
            for p in path.rglob("report.json")
            if not p.parent.match("before_*_*_*") or p.parent == path
        )
        if not (reports := sorted(inside) if path.is_dir() else [path]):
            raise InputError(f"{path} holds no report.json. Run `crowdtool test` first.")
        found |= dict.fromkeys(report.resolve() for report in reports)
    return [_run(path.parent, read_json(path, "test report")) for path in found]


def _test_set(report: Report) -> str:
    """Equal only where scores can be compared. Methods may size their images as they like."""
    protocol, sources = report["protocol"], [(f["source"], f["people"]) for f in report["frames"]]
    rules = [protocol.get(key) for key in ("label_rule", "views")]
    return repr((describe(protocol), rules, sources))


def _experiments(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs that differ only in their seed, by the name of their config."""
    groups = defaultdict(list)
    for run in runs:
        report, training = run.report, run.report["training"]
        trained = [training.get(key) for key in ("recipe", "training_data", "earlier_data")]
        origin = trained if "recipe" in training else report["checkpoint"]
        words = report["config"].removesuffix(".py"), report.get("inference"), *flags(report)
        settings = repr((report["recipe"], origin, report["protocol"]))
        groups[", ".join(filter(None, words)), settings].append(run)
    uses, named = Counter(name for name, _ in groups), {}
    for (name, _), group in groups.items():
        name = name if uses[name] == 1 else f"{name} ({group[0].folder.name})"
        named[f"{name} ({group[0].folder})" if name in named else name] = group
    return named


def _references(report: Report) -> dict[str, list[Values]]:
    """Rows that need no model."""
    rows: dict[str, Values] = defaultdict(dict)
    people = [frame["people"] for frame in report["frames"]]
    for name, pairs in totals(report).items():
        truth = pairs[:, 0]
        scores = error_scores(truth, truth.mean(), people if name == "volume" else None)
        rows["The test set's mean"] |= {_column(f"{name}/{k}"): v for k, v in scores.items()}
    for metric, value in report["metrics"].items():
        if "/true_count_x_mean/" in metric:
            rows[cell("true_count_x_mean")][_column(metric.replace("true_count_x_mean/", ""))] = (
                value
            )
    return {name: [values] for name, values in rows.items()}


def _statistics(seeds: list[Values], column: str) -> tuple[float | None, float | None]:
    """The mean, and the sample standard deviation of several."""
    values = [value for seed in seeds if (value := seed.get(column)) is not None]
    mean = float(np.mean(values)) if values else None
    return mean, float(np.std(values, ddof=1)) if len(values) > 1 else None


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, list[Values]]  # each name's seeds
    prefix: str = ""  # of its columns' names in the CSV file, where they have no title over them

    @property
    def cells(self) -> list[list[str]]:
        rows = [["Method", "Runs", *self.columns]]
        for name, seeds in self.rows.items():
            pairs = (_statistics(seeds, column) for column in self.columns)
            texts = (cell(mean) + ("" if std is None else f" ± {cell(std)}") for mean, std in pairs)
            rows.append([name, str(len(seeds)), *texts])
        return rows


def _tables(experiments: dict[str, list[Run]]) -> list[Table]:
    runs, tables = [run for group in experiments.values() for run in group], []
    for title, kind in (("Scores", "scores"), ("By crowd size", "by_size"), ("Cost", "costs")):
        rows = {name: [getattr(run, kind) for run in group] for name, group in experiments.items()}
        if columns := list(dict.fromkeys(c for run in runs for c in getattr(run, kind))):
            tables.append(Table(title, columns, rows))
    tables[0].rows.update(_references(runs[0].report))
    for title in dict.fromkeys(title for run in runs for title in run.analyses):
        found = {
            name: [run.analyses[title] for run in group if title in run.analyses]
            for name, group in experiments.items()
        }
        columns = list(dict.fromkeys(c for run in runs for c in run.analyses.get(title, ())))
        tables.append(Table(title, columns, {k: v for k, v in found.items() if v}, f"{title}, "))
    return tables


def _side_by_side(experiments: dict[str, list[Run]]) -> dict[str, list[tuple[str, str]]]:
    """For each frame that tests have drawn: every method's name, and its first run's picture."""
    frames = defaultdict(list)
    for name, (run, *_) in list(experiments.items())[:MOST_PANELS]:
        for number, source in enumerate(run.report.get("pictures", ())):
            if (path := picture_path(run.folder, number)).is_file():  # a report may travel alone
                frames[source].append((name, data_uri(read_image(path), "jpeg", _PANEL_PX)))
    return frames


def write_comparison(runs: Sequence[Run], folder: Path) -> None:
    """Writes tables.md, .csv, .tex and .html."""
    test_sets, sections, lines = defaultdict(list), [], []
    for run in (_run(*own) for own in pool_folds([(run.folder, run.report) for run in runs])):
        with reading(run.folder / "report.json", "test report"):
            test_sets[_test_set(run.report)].append(run)
    for own in test_sets.values():
        experiments, protocol = _experiments(own), own[0].report["protocol"]
        title, tables = describe(protocol), _tables(experiments)
        devices = "; ".join(dict.fromkeys(run.report["device"] for run in own))
        note = " ".join(
            filter(None, [protocol["label_rule"], protocol.get("views", "").capitalize()])
        )
        plots = per_person_plots({name: group[0].report for name, group in experiments.items()})
        sections.append(
            {
                "title": title,
                "note": f"{note} Timed on: {devices}.",
                "tables": tables,
                "plots": plots,
                "frames": _side_by_side(experiments),
                "multi_view": "views" in protocol,
            }
        )
        lines += [
            [as_text(title), as_text(name), len(seeds), as_text(table.prefix + column), *pair]
            for table in tables
            for name, seeds in table.rows.items()
            for column in table.columns
            if (pair := _statistics(seeds, column))[0] is not None
        ]
    for kind in ("md", "tex", "html"):
        write_page(folder / f"tables.{kind}", {"title": "Results", "sections": sections})
    header = ["data", "method", "runs", "measure", "mean", "std"]
    write_bytes(folder / "tables.csv", csv_bytes([header, *lines]))
