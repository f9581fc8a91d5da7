"""The figures of a zone that can have a limit."""

from typing import NamedTuple


class Kind(NamedTuple):
    label: str
    unit: str
    column: str  # of a reading, which holds the figure
    alarm_column: str  # which holds its state, or the worst of several kinds'


KINDS = {
    "density": Kind("density", "people per m²", "people_per_m2", "density_alarm"),
    "patch": Kind("worst patch", "people per m²", "patch_people_per_m2", "density_alarm"),
    "people": Kind("head count", "people", "people", "density_alarm"),
    "load": Kind("load", "kN per m²", "kn_per_m2", "load_alarm"),
}
SIGHT, CAMERA = "sight", "camera"  # the kinds of fault
