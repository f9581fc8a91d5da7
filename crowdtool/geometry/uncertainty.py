"""What a camera's `covariance` means, and what it makes of an area on the floor.

Its eight unknowns are a turn about the camera's own axes in radians, a move along them in metres,
the logarithm of a zoom, and a change in the lens's first coefficient. None depends on the world's
axes or on the picture's size.
"""

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any

import cv2
import numpy as np
import shapely

from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import OpenCVLens

UNKNOWNS = 8
Z_90 = 1.645  # standard deviations on each side of a 90% interval
MOST_SPREAD = 1.5  # of the logarithm of an area. One that may reach the horizon has this.


def _coefficients(camera: Camera) -> tuple[float, ...]:
    lens: Any = camera.lens or OpenCVLens()
    return astuple(lens)


def nudged(camera: Camera, change: np.ndarray) -> Camera:
    """The camera with a `change` of the eight unknowns, and with no covariance."""
    rotation = cv2.Rodrigues(change[:3])[0] @ camera.rotation
    centre_m = camera.centre_m + change[3:6] @ camera.rotation
    lens = camera.lens
    if change[7]:
        first, *others = _coefficients(camera)
        kind: Any = type(lens or OpenCVLens())
        lens = kind(first + float(change[7]), *others)
    intrinsics = camera.intrinsics * np.exp([change[6], change[6], 0])
    return Camera(camera.size, intrinsics, rotation, -rotation @ centre_m, lens, camera.upright)


def _change(camera: Camera, other: Camera) -> np.ndarray:
    turn = other.rotation @ camera.rotation.T
    rotation = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2  # as the turn is small
    k1 = _coefficients(other)[0] - _coefficients(camera)[0]
    zoom = np.log(other.intrinsics[1, 1] / camera.intrinsics[1, 1])
    return np.r_[rotation, camera.rotation @ (other.centre_m - camera.centre_m), zoom, k1]


def with_covariance(
    camera_of: Callable[[np.ndarray], Camera], solution: np.ndarray, covariance: np.ndarray
) -> Camera:
    """A fit's camera, given the `covariance` of that fit's own parameters."""
    camera, step = camera_of(solution), 1e-6
    slopes = np.array(
        [_change(camera, camera_of(solution + move)) for move in step * np.eye(len(solution))]
    )
    return replace(camera, covariance=slopes.T @ covariance @ slopes / step**2)


def deviations(camera: Camera) -> np.ndarray:
    """(K, 8) changes of one standard deviation each, which are independent of each other."""
    if camera.covariance is None:
        return np.zeros((0, UNKNOWNS))
    variances, axes = np.linalg.eigh(camera.covariance)
    return (axes * np.sqrt(variances.clip(0))).T[variances > 1e-7 * variances.max()]


def on_level(camera: Camera, pixels: np.ndarray, level_m: np.ndarray | float = 0.0) -> np.ndarray:
    """(N, 3) where the rays through (N, 2) pixels reach that height. NaN for those that do not."""
    rays, centre_m = camera.rays(pixels), camera.centre_m
    with np.errstate(all="ignore"):
        distance_m = (level_m - centre_m[2]) / rays[:, 2]
    reached = np.isfinite(distance_m) & (distance_m > 0)
    return centre_m + rays * np.where(reached, distance_m, np.nan)[:, None]


def area_spread(camera: Camera, corners_px: np.ndarray, level_m: np.ndarray | float = 0.0) -> float:
    """The standard deviation of the logarithm of the floor's area within a polygon of pixels.

    It is 0 for a camera that states no uncertainty.
    """

    def log_area(change: np.ndarray) -> float:
        corners_m = on_level(nudged(camera, change), corners_px, level_m)[:, :2]
        if not np.isfinite(corners_m).all():
            return np.nan
        return float(np.log(shapely.Polygon(corners_m).area + 1e-12))

    spread = np.linalg.norm([(log_area(one) - log_area(-one)) / 2 for one in deviations(camera)])
    return float(np.fmin(spread, MOST_SPREAD))
