"""Camera and rig files for cameras that were calibrated from people."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from crowdtool.apis.auto_calibrate import Found
from crowdtool.apis.calibrate import Still, write_camera
from crowdtool.geometry.camera_file import described
from crowdtool.geometry.uncertainty import on_level
from crowdtool.io.files import write_text
from crowdtool.visualization.calibration import draw_check


def _trodden_m(found: Found) -> np.ndarray:
    floor_m = on_level(found.camera, found.people.trodden_px(found.camera))
    return floor_m[np.isfinite(floor_m).all(1)]


def write_found(found: Found, out: Path) -> None:
    """The camera file, and beside it the emptiest picture and the floor drawn into the busiest."""
    check = draw_check(found.busiest, found.camera, _trodden_m(found), np.zeros((0, 2)))
    write_camera(out, described(found.camera), Still(out, found.still, of_video=True), check)


def write_rig(cameras: Mapping[str, Found], out: Path) -> None:
    """A rig file of the ground that the people trod, and each camera's file beside it."""
    for name, found in cameras.items():
        write_found(found, out.with_name(f"{name}.yaml"))
    floor_m = np.vstack([_trodden_m(found) for found in cameras.values()])[:, :2]
    x_m, y_m = np.column_stack([np.floor(floor_m.min(0)) - 1, np.ceil(floor_m.max(0)) + 1]).tolist()
    rig = {"ground": {"x_m": x_m, "y_m": y_m}, "cameras": {n: f"{n}.yaml" for n in cameras}}
    write_text(out, yaml.safe_dump(rig, sort_keys=False, default_flow_style=None))
