"""Results as text and as pictures."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.results import COLUMNS, Result
from crowdtool.io.files import replacing
from crowdtool.io.images import write_jpeg
from crowdtool.io.tables import csv_bytes
from crowdtool.structures import CrowdSample, Prediction, Sample
from crowdtool.visualization.samples import draw_result

OVERLAY_PX = 2048  # the longest side
_MOSTLY_SEEN = 0.95  # of a picture
CSV_HEADER = csv_bytes([COLUMNS]).decode()
Record = dict[str, Any]  # from `Result.record`


def json_line(record: Record) -> str:
    return json.dumps(record) + "\n"


def csv_line(record: Record) -> str:
    # With ./ in front it is the same path, and no spreadsheet takes it for a formula.
    source = re.sub(r"^(?=[-=+@\s])", "./", record["source"])
    return csv_bytes([map((record | {"source": source}).get, COLUMNS)]).decode()


def sentence(record: Record) -> str:
    parts = [
        f"{record[name]:,.0f} {unit}"
        + (f" ({record[low]:,.0f} to {record[high]:,.0f})" if low in record else "")
        for name, unit, low, high in (
            ("count", "people", "count_low", "count_high"),
            ("mass_kg", "kg", "mass_low_kg", "mass_high_kg"),
        )
        if name in record
    ]
    if (seen := record.get("seen_share")) is not None and "points_px" not in record:
        parts.append(f"with {seen:.0%} of the ground seen")
    elif seen is not None and seen < _MOSTLY_SEEN:
        parts.append(f"but {1 - seen:.0%} of the picture is too dark, blurred or covered to read")
    frame = f" frame {record['frame']}" if "frame" in record else ""
    return f"{record['source']}{frame}: {', '.join(parts)}"


def write_overlay(path: Path, sample: Sample, result: Result) -> None:
    found: Prediction = result
    if isinstance(sample, CrowdSample):
        scale = min(1, OVERLAY_PX / max(sample.size))
        sample, found = sample.resized(scale), result.scaled(scale)
    write_jpeg(path, draw_result(replace(sample, prediction=found)))


def write_maps(path: Path, result: Result) -> None:
    """Of a rig's ground."""
    maps: dict[str, Any] = {
        "people_per_m2": result.people_per_m2,
        "kg_per_m2": result.kg_per_m2,
        "seen": result.seen,
        "origin_m": result.ground and result.ground.origin,
        "cell_m": result.cell,
    }
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **{k: v for k, v in maps.items() if v is not None})
