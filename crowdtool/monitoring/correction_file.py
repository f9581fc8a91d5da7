"""The file in which `crowdtool validate` stores a site's correction."""

from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field

from crowdtool.io.files import write_text
from crowdtool.io.schemas import Name, Schema, between, checked
from crowdtool.io.settings import read_yaml

MOST_FACTOR = 3.0  # a reading that is further off than this has a fault, not a bias


class ZoneCorrection(Schema):
    factor: Annotated[float, between(1 / MOST_FACTOR, MOST_FACTOR)]
    widening: Annotated[float, between(1, 100)]  # of the interval
    densest_per_m2: Annotated[float, between(0, 100)]  # among the readings that were checked
    counts: Annotated[int, Field(ge=1)]
    outline: Name  # this and the like are digests


class CorrectionFile(Schema):
    weights: Name
    cameras: Name
    zones: dict[str, ZoneCorrection]


def correction_path(site_path: Path) -> Path:
    return site_path.with_suffix(".correction.yaml")


def read_correction(path: Path) -> CorrectionFile:
    return checked(CorrectionFile, read_yaml(path, "correction"), path)


def write_correction(path: Path, correction: CorrectionFile) -> None:
    fields = yaml.safe_dump(correction.model_dump(), sort_keys=False, allow_unicode=True)
    write_text(path, f"# From crowdtool validate. Delete it to read without it.\n{fields}")
