"""Writing results as they come."""

import csv
import json
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from crowdtool.apis.results import COLUMNS, Result
from crowdtool.errors import InputError
from crowdtool.io.images import write_jpeg
from crowdtool.structures import CrowdSample, Sample
from crowdtool.visualization.samples import draw_result

OVERLAY_PX = 2048  # the longest side


def write_json(result: Result, file: TextIO) -> None:
    print(json.dumps(result.record()), file=file, flush=True)


def write_csv_header(file: TextIO) -> None:
    print(",".join(COLUMNS), file=file)


def write_csv(result: Result, file: TextIO) -> None:
    # With ./ in front it is the same path, and no spreadsheet takes it for a formula.
    source = re.sub(r"^(?=[-=+@\s])", "./", result.source)
    csv.writer(file, lineterminator="\n").writerow((result.row() | {"source": source}).values())
    file.flush()


def write_sentence(result: Result, file: TextIO) -> None:
    row, parts = result.row(), []
    for name, unit, low, high in (
        ("count", "people", "count_low", "count_high"),
        ("mass_kg", "kg", "mass_low_kg", "mass_high_kg"),
    ):
        if row[name] is not None:
            parts.append(
                f"{row[name]:,.0f} {unit}"
                + ("" if row[low] is None else f" ({row[low]:,.0f} to {row[high]:,.0f})")
            )
    frame = "" if result.frame is None else f" frame {result.frame}"
    seen = "" if result.seen is None else f", on the {result.seen.mean():.0%} of the ground in view"
    print(f"{result.source}{frame}: {', '.join(parts)}{seen}", file=file, flush=True)


class ResultFolder(ExitStack):
    """results.jsonl and results.csv, with an overlay for each row and, for rigs, its maps."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.rows, self.overlays = folder, 0, folder / "overlays"
        self.paths = folder / "results.jsonl", folder / "results.csv"
        if any(path.exists() for path in self.paths):
            raise InputError(f"{folder} already holds results. Delete them, or use another --out.")

    def write(self, sample: Sample, result: Result) -> None:
        if self.rows == 0:  # only now, so that a run which finds nothing leaves nothing
            self.folder.mkdir(parents=True, exist_ok=True)
            self.json, self.csv = (
                self.enter_context(path.open("x", encoding="utf-8", errors="replace"))
                for path in self.paths
            )
            write_csv_header(self.csv)
        self.rows += 1
        write_json(result, self.json)
        write_csv(result, self.csv)
        name = f"{self.rows:06d}_{Path(result.source).stem[:50]}"
        shown = result
        if isinstance(sample, CrowdSample):
            sample = sample.resized(scale := min(1, OVERLAY_PX / max(sample.size)))
            shown = replace(
                result,
                cell=scale * result.cell,
                points=None if result.points is None else scale * result.points,
            )
        elif result.ground is not None:
            (self.folder / "maps").mkdir(exist_ok=True)
            maps: dict[str, Any] = {
                "people_per_m2": result.people_per_m2,
                "kg_per_m2": result.kg_per_m2,
                "seen": result.seen,
                "origin_m": result.ground.origin,
                "cell_m": result.cell,
            }
            np.savez_compressed(
                self.folder / "maps" / f"{name}.npz",
                **{k: v for k, v in maps.items() if v is not None},
            )  # type: ignore[arg-type]
        write_jpeg(self.overlays / f"{name}.jpg", draw_result(replace(sample, prediction=shown)))
