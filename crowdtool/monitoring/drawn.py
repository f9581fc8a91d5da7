"""Zones that are drawn in a camera's picture, and what a camera's errors make of a zone's area."""

import numpy as np
import shapely

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.polygons import traced
from crowdtool.geometry.uncertainty import area_spread, on_level

_STRAIGHT_M = 0.01  # a side that the lens bends by less than this keeps only its ends
_OVERHANG = 0.05  # of the picture's sides, by which a corner may lie beyond it
_SAMPLES = 50  # along each side of a zone


def in_calibration(
    corners_px: np.ndarray, size_px: tuple[int, int], camera: Camera, where: str
) -> np.ndarray:
    """Corners that were drawn on a picture of that width and height, in the camera's own pixels."""
    shares = corners_px / size_px
    if np.abs(shares - 0.5).max() > 0.5 + _OVERHANG:
        raise InputError(
            f"{where}: a corner lies outside the picture of {size_px[0]} x {size_px[1]}. If it was "
            "drawn on a picture of another size, give that as the camera's size_px."
        )
    return shares * camera.size[::-1]


def cast_zone(camera: Camera, corners_px: np.ndarray, level_m: float, where: str) -> np.ndarray:
    """(K, 3) the corners of the level floor that a polygon of the camera's pixels shows."""
    edge_m = on_level(camera, traced(corners_px), level_m)[:, :2]
    if not np.isfinite(edge_m).all():
        raise InputError(
            f"{where}: it reaches above the horizon of a floor at {level_m:g} m. Draw it on the "
            "floor, around people's feet."
        )
    outline = shapely.Polygon(edge_m).simplify(_STRAIGHT_M)
    if not outline.is_valid or outline.area < 1:
        raise InputError(f"{where}: on the floor its sides cross, or it is smaller than 1 m².")
    corners_m = shapely.get_coordinates(outline)[:-1]
    return np.column_stack([corners_m, np.full(len(corners_m), level_m)])


def seen_area_spread(camera: Camera, corners_m: np.ndarray) -> float:
    """The `area_spread` of as much of a zone as is in the camera's picture."""
    if camera.covariance is None:
        return 0.0
    outline, level_m = shapely.Polygon(corners_m[:, :2]), corners_m[:, 2].mean()
    x_m, y_m = np.meshgrid(*np.linspace(outline.bounds[:2], outline.bounds[2:], _SAMPLES).T)
    points_m = np.stack([x_m, y_m, np.full_like(x_m, level_m)], 2)
    pixels, _, seen = camera.locate(points_m[shapely.intersects_xy(outline, x_m, y_m)])
    hull = shapely.multipoints(pixels[seen]).convex_hull
    return area_spread(camera, shapely.get_coordinates(hull), level_m) if hull.area > 1 else 0.0
