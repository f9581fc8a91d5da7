"""A test's predictions as a file of plain data."""

from pathlib import Path
from typing import Any

import mmengine
import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import write_bytes
from crowdtool.structures import CrowdSample, Sample

_FORMATS = {".json": "json", ".pkl": "pickle", ".pickle": "pickle"}


def is_predictions_file(out: str | Path) -> bool:
    return Path(out).suffix.lower() in _FORMATS


def check_suffix(out: Path) -> Path:
    if not is_predictions_file(out):
        raise InputError(f"{out}: predictions go into a .json or a .pkl file.")
    return out


def plain_prediction(sample: Sample, out: Path) -> dict[str, Any]:
    """The fields that are set. Pixels are the image file's, and JSON leaves the maps out."""
    if (found := sample.prediction) is None:
        raise InputError(f"{sample.source}: this model makes no prediction to write to {out}.")
    fields = {name: value for name, value in vars(found).items() if value is not None}
    if isinstance(sample, CrowdSample):
        fields |= {n: fields[n] / sample.scale for n in fields.keys() & {"points", "box_px"}}
        fields["cell"] = found.cell / float(sample.scale.mean())
        if found.bodies is not None:
            fields["bodies"] = vars(found.bodies.scaled(1 / float(sample.scale.mean())))
    if _FORMATS[out.suffix.lower()] == "json":
        maps = {name for name, value in fields.items() if isinstance(value, np.ndarray)}
        for name in (maps | {"cell"}) - found.columns.keys():
            del fields[name]
    return {"source": sample.source, **fields}


def write_predictions(out: Path, frames: list[dict[str, Any]]) -> None:
    content = mmengine.dump(frames, file_format=_FORMATS[out.suffix.lower()])
    write_bytes(out, content.encode() if isinstance(content, str) else content)
