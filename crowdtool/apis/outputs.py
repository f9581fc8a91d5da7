"""Results as text and as pictures."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.results import COLUMNS, ZONE_FIGURES, Result
from crowdtool.io.files import replacing
from crowdtool.io.images import write_jpeg
from crowdtool.io.tables import as_text, csv_bytes
from crowdtool.structures import CrowdSample, Sample
from crowdtool.visualization.overlays import draw_regions
from crowdtool.visualization.samples import draw_result

OVERLAY_PX = 2048  # the longest side
_MOSTLY_SEEN = 0.95  # of a picture
CSV_HEADER = csv_bytes([COLUMNS]).decode()
ZONES_HEADER = csv_bytes([[*COLUMNS[:3], "zone", *ZONE_FIGURES, "seen_share"]]).decode()
Record = dict[str, Any]  # from `Result.record`


def json_line(record: Record) -> str:
    return json.dumps(record) + "\n"


def _cells(record: Record) -> list[Any]:
    # With ./ in front it is the same path, and no spreadsheet takes it for a formula.
    source = re.sub(r"^(?=[-=+@\s])", "./", record["source"])
    return list(map((record | {"source": source}).get, COLUMNS))


def csv_line(record: Record) -> str:
    return csv_bytes([_cells(record)]).decode()


def zone_lines(record: Record) -> str:
    """A row under `ZONES_HEADER` for each zone."""
    return csv_bytes(
        [
            *_cells(record)[:3],
            as_text(zone["name"]),
            *map(zone.get, ZONE_FIGURES),
            zone["seen_share"],
        ]
        for zone in record["zones"]
    ).decode()


def zone_sentence(zone: Record) -> str:
    parts = [
        "{:,.{n}f} {unit} ({:,.{n}f} to {:,.{n}f})".format(
            zone[name], zone[f"{name}_low"], zone[f"{name}_high"], n=decimals, unit=unit
        )
        for name, unit, decimals in (
            ("count", "people", 0),
            ("mass_kg", "kg", 0),
            ("area_m2", "m²", 1),
            ("people_per_m2", "people per m²", 2),
        )
        if zone[name] is not None
    ]
    if "no_density" in zone:
        parts.append(f"but no density, since {zone['no_density']}")
    elif zone["seen_share"] < _MOSTLY_SEEN:
        parts.append(f"but {1 - zone['seen_share']:.0%} of its floor is out of sight")
    return f"  {zone['name']}: {', '.join(parts)}"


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


def _label(zone: Record) -> str:
    density = "" if zone["people_per_m2"] is None else f", {zone['people_per_m2']:.2f} per m²"
    return f"{zone['name']}: {zone['count']:.0f}{density}"


def write_overlay(path: Path, sample: Sample, result: Result) -> None:
    if not isinstance(sample, CrowdSample):
        write_jpeg(path, draw_result(replace(sample, prediction=result)))
        return
    scale = min(1, OVERLAY_PX / max(sample.size))
    sample, found = sample.resized(scale), result.scaled(scale)
    picture = draw_result(replace(sample, prediction=found))
    zones = [
        (_label(record), scale * zone.corners_px, found.bodies.foot_px[zone.members])
        for record, zone in zip(result.zones, result.zone_readings.values())
        if found.bodies
    ]
    draw_regions(picture[: sample.size[0]], zones, [scale * at for at in result.ignore_px])
    write_jpeg(path, picture)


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
