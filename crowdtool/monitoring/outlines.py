"""Where a site's zones lie in a camera's picture."""

from typing import Any

import numpy as np
import shapely

from crowdtool.geometry import Camera
from crowdtool.monitoring.description import middle
from crowdtool.monitoring.site import Zone

_HORIZON_M = 1000.0


def _largest(shape: shapely.Geometry) -> shapely.Polygon:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return max((p for p in parts if p.area), key=lambda p: p.area, default=shapely.Polygon())


def _footprint(camera: Camera, level_m: float) -> shapely.Polygon:
    """The part of a level floor that the picture shows."""
    frame = shapely.box(0, 0, *camera.size[::-1]).segmentize(min(camera.size) / 30)
    with np.errstate(all="ignore"):  # a lens model may have no ray for a corner
        rays = camera.rays(shapely.get_coordinates(frame))
    rays = rays[np.isfinite(rays).all(1)]
    reach_m = (camera.centre_m[2] - level_m) / (-rays[:, 2:]).clip(min=1e-9)
    ends_m = camera.centre_m[:2] + rays[:, :2] * reach_m.clip(0, _HORIZON_M)
    return _largest(shapely.make_valid(shapely.Polygon(ends_m if len(ends_m) > 3 else None)))


def zone_in_view(zone: Zone, camera: Camera) -> dict[str, Any] | None:
    """Its `corners` and its `middle`, as shares of the picture's width and height."""
    shown = _largest(zone.outline & _footprint(camera, zone.corners_m[:, 2].mean()))
    if shown.is_empty:
        return None
    edge_m = shapely.get_coordinates(shown.exterior.segmentize(shown.length / 200))  # lenses bend
    pixels, depths_m = camera.project(np.column_stack([edge_m, zone.height_m(edge_m)]))
    if depths_m.min() <= 0:
        return None
    drawn = shapely.make_valid(shapely.Polygon(pixels / camera.size[::-1]))
    drawn = _largest(drawn & shapely.box(0, 0, 1, 1)).simplify(5e-4)
    if drawn.area < 1e-4:
        return None
    corners = shapely.get_coordinates(drawn.exterior)[:-1]
    return {"corners": corners.round(4).tolist(), "middle": middle(drawn)}
