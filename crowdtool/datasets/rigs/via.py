"""Head points clicked in the VGG Image Annotator, as CityStreet and PETS2009 ship them."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.labels import label_array, short_lived
from crowdtool.io.files import read_json, reading


@short_lived()
def read_via(path: Path) -> dict[str, np.ndarray]:
    """(N, 2) heads by image name. A null point is a person whom this view does not see."""
    heads = {}
    with reading(path, "VIA label file"):
        for key, entry in read_json(path, "VIA label file").items():
            regions = entry["regions"]
            shapes = [
                r["shape_attributes"]
                for r in (regions.values() if isinstance(regions, dict) else regions)
            ]
            points = [[s["cx"], s["cy"]] for s in shapes if None not in (s.get("cx"), s.get("cy"))]
            heads[entry.get("filename", key)] = label_array(points, (-1, 2), key)
    return heads
