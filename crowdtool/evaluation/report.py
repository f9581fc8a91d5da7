"""A test's results as JSON, Markdown and one self-contained HTML page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.evaluation.exposure import cautions
from crowdtool.evaluation.metrics import FrameMetric
from crowdtool.evaluation.volume_errors import NOTES
from crowdtool.io.files import write_text
from crowdtool.io.images import write_jpeg
from crowdtool.visualization.pages import write_page
from crowdtool.visualization.plots import plot_errors, plot_per_person

MOST_PANELS = 48  # more would be too small to read
_NAMES = {
    "true_count_x_mean": "True count × mean volume",
    "pp_mae": "PP-MAE",
    "mae_if_found": "MAE if found",
    "missed": "Share missed",
    "nap": "nAP",
    **{key: key.upper() for key in ("mae", "rmse", "nae", "f1", "moda", "modp", "game")},
}


def _bin_name(low: int, high: int | None = None) -> str:
    if high is None:
        return f"{low} or more"
    return f"{low} to {high - 1}" if high > low + 1 else str(low)


def summarize(metrics: Sequence[Any], size_bins: Sequence[int]) -> dict[str, Any]:
    """Scores, tables by crowd size and per-frame values of metrics that have just evaluated."""
    metrics = [metric for metric in metrics if isinstance(metric, FrameMetric)]
    frames = [
        {k: v for part in parts for k, v in part.items()}
        for parts in zip(*(m.frames for m in metrics))
    ]
    bins = np.digitize([frame["people"] for frame in frames], size_bins) - 1
    groups = {"All": frames} | {
        _bin_name(*size_bins[index : index + 2]): [
            frame for frame, own in zip(frames, bins) if own == index
        ]
        for index in np.unique(bins)
    }
    return {
        "metrics": {
            f"{metric.prefix}/{name}": value
            for metric in metrics
            for name, value in metric.compute_metrics(metric.frames).items()
        },
        "by_crowd_size": {
            metric.title: [
                {"people": name, "frames": len(group), "method": row or "model", **scores}
                for name, group in groups.items()
                for row, scores in metric.summarize(group).items()
            ]
            for metric in metrics
        },
        "analyses": {
            title: rows
            for metric in metrics
            for title, rows in metric.analyse(metric.frames).items()
            if rows
        },
        "empty_frames": sum(frame["people"] == 0 for frame in frames),
        "frames": frames,
    }


def totals(report: dict[str, Any]) -> dict[str, np.ndarray]:
    """(N, 2) true and predicted values of each total that was scored."""
    frames = report["frames"]
    return {
        name: np.array([(f[f"true_{name}"], f[f"predicted_{name}"]) for f in frames])
        for name in ("volume", "count")
        if frames and f"true_{name}" in frames[0]
    }


def worst_frames(report: dict[str, Any], limit: int) -> list[int]:
    """Indices of the frames with the most misses and false alarms, or the most wrong total."""
    errors = [frame["fp"] + frame["fn"] for frame in report["frames"] if "fp" in frame]
    pairs = next(iter(totals(report).values()), np.zeros((0, 2)))
    badness = np.array(errors) if errors else np.abs(pairs[:, 1] - pairs[:, 0])
    return np.argsort(-badness, kind="stable")[:limit].tolist()


def frames_by_crowd(report: dict[str, Any], count: int) -> list[int]:
    """Indices of frames from a small crowd to the largest. They are the same for every method."""
    order = np.argsort([frame["people"] for frame in report["frames"]], kind="stable")
    ranks = np.ceil(np.arange(1, count + 1) / count * len(order)).astype(int) - 1
    return order[np.unique(ranks)].tolist() if len(order) else []


def picture_path(folder: Path, number: int) -> Path:
    """Of the frame with that place in a report's "pictures"."""
    return folder / "report.frames" / f"{number}.jpg"


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.{2 if abs(value) >= 1 else 3}f}"
    return "–" if value is None else _NAMES.get(value, str(value).replace("_", " ").capitalize())


def describe(data: dict[str, Any]) -> str:
    if "parts" in data:
        return "; ".join(map(describe, data["parts"].values()))
    kind = " (simulated data)" if data["simulated"] else ""
    return f"{data['dataset']}{kind}, {data['split']} split, {data['frames']:,} frames" + (
        "" if data["labelled"] else ", unlabelled"
    )


def _protocol(report: dict[str, Any]) -> dict[str, str]:
    data, training = report["protocol"], report["training"]
    sizing = f"scaled by {data['enlarge']:g}, " if data["enlarge"] != 1 else ""
    sizing += f"long side at most {data['max_side']} px" if data["max_side"] else "no size limit"
    if data["short_side"]:
        sizing += ", short side from {} to {} px".format(*data["short_side"])
    rows = {
        "Test data": describe(data),
        "Label rule": data["label_rule"],
        "Images": f"Whole, {sizing}; padding adds to no total.",
        **({"Inference": report["inference"]} if report.get("inference") else {}),
        **({"Views": data["views"]} if "views" in data else {}),
        "Empty frames": f"{report['empty_frames']}: in MAE and RMSE, but not in NAE or PP-MAE.",
        "Checkpoint": report["checkpoint"],
        "Parameters": f"{report['parameters']:,}",
        "First frame": f"{report['flops'] / 1e9:,.1f} GFLOPs, and at most "
        f"{report['peak_bytes'] / 1e6:,.0f} MB of tensors beside the weights",
        "Time per frame": f"{1000 * report['seconds_per_frame']:.0f} ms, median, without reading "
        f"the file ({report['device']})",
    }
    if "converted_from" in training:
        rows["Converted from"] = training["converted_from"]
    if "training_data" in training:
        rows["Training data"] = describe(training["training_data"])
        if earlier := training["earlier_data"]:
            rows["Trained earlier on"] = "; ".join(map(describe, earlier))
    if "iter" in training and "mean_volumes" in training:
        rows["Training"] = (
            f"{training['epoch']} epochs, {training['iter']:,} steps, "
            f"{training['training_s'] / 60:.1f} minutes, seed {training['seed']}"
        )
        for name, litres in training["mean_volumes"].items():
            rows[cell(name)] = f"{litres:.2f}, the mean of the training split"
    if best := training.get("best"):
        when = f"epoch {best['epoch']}" if "epoch" in best else f"step {best['iter']:,}"
        rows["Best validation"] = f"{best['metric']} {best['score']:.2f}, {when}"
    return rows


def per_person_plots(reports: dict[str, dict[str, Any]]) -> dict[str, np.ndarray]:
    """One picture of the named reports' volume errors, by its title; none if they scored none."""
    errors = {}
    for name, report in reports.items():
        if (pairs := totals(report).get("volume")) is not None:
            people = np.array([frame["people"] for frame in report["frames"]])
            errors[name] = np.column_stack([np.ptp(pairs, axis=1), people])[people > 0]
    errors = dict(list(errors.items())[:MOST_PANELS])
    return (
        {"Each frame's error against its error per person": plot_per_person(errors)}
        if errors
        else {}
    )


def _tables(tables: dict[str, list[dict[str, Any]]]) -> dict[str, list[list[str]]]:
    return {
        title: [[cell(key) for key in rows[0]]]
        + [[cell(row.get(key)) for key in rows[0]] for row in rows]
        for title, rows in tables.items()
    }


def write(
    folder: Path,
    report: dict[str, Any],
    overlays: dict[int, np.ndarray],
    shared: dict[int, np.ndarray] | None = None,
) -> None:
    """Pictures of frames, by index: `overlays` are shown, and `shared` kept for comparisons."""
    pictures: list[str] = []
    for index, image in (shared or {}).items():
        write_jpeg(picture_path(folder, len(pictures)), image)
        pictures.append(report["frames"][index]["source"])
    content = json.dumps(report | {"pictures": pictures}, indent=1, default=str)
    write_text(folder / "report.json", content)
    view = {
        "title": report["config"],
        "multi_view": "views" in report["protocol"],
        "protocol": _protocol(report),
        "cautions": cautions(report),
        "tables": _tables(report["by_crowd_size"]),
        "analyses": _tables(report["analyses"]),
        "notes": NOTES,
        "plots": {
            f"Predicted against true {name}, and the spread of errors": plot_errors(pairs, name)
            for name, pairs in totals(report).items()
        }
        | per_person_plots({report["config"]: report}),
        "worst": [(report["frames"][index]["source"], image) for index, image in overlays.items()],
    }
    for kind in ("md", "html"):
        write_page(folder / f"report.{kind}", view)
