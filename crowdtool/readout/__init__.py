"""From a network's arrays to people, litres, points and intervals. Nothing here needs torch."""

from crowdtool.readout.arrays import Arrays, Settings, read, read_density, read_out
from crowdtool.readout.images import Runtime, predict_image, predict_resized
from crowdtool.readout.intervals import TYPICAL_L, half_width, spread
from crowdtool.readout.sight import LEAST_PX_PER_M, SEEN_HEIGHTS_M, seen_cells, seen_ground
from crowdtool.readout.views import fitted_rig, fitted_view
from crowdtool.readout.watershed import basins, find_people

__all__ = [
    "LEAST_PX_PER_M",
    "SEEN_HEIGHTS_M",
    "TYPICAL_L",
    "Arrays",
    "Runtime",
    "Settings",
    "basins",
    "find_people",
    "fitted_rig",
    "fitted_view",
    "half_width",
    "predict_image",
    "predict_resized",
    "read",
    "read_density",
    "read_out",
    "seen_cells",
    "seen_ground",
    "spread",
]
