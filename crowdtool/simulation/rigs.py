"""A region of ground and the fixed cameras around it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from crowdtool.geometry import Camera
from crowdtool.simulation.recipe import Recipe, Rig


class Site(NamedTuple):
    region_m: np.ndarray  # (K, 2) corners of a convex polygon about the origin, anticlockwise
    cameras: list[Camera]

    def contains(self, points_m: np.ndarray) -> np.ndarray:
        sides = ConvexHull(self.region_m).equations
        return (points_m @ sides[:, :2].T + sides[:, 2] < 0).all(1)


def aimed_camera(
    target_m: np.ndarray,
    distance_m: float,
    bearing: float,
    pitch_deg: float,
    fov_deg: float,
    size: tuple[int, int],
) -> Camera:
    """`bearing` is the direction, in radians from east, in which it stands from its target."""
    pitch = np.radians(pitch_deg)
    back = np.array([np.cos(bearing), np.sin(bearing), np.tan(pitch)]) * np.cos(pitch)
    return Camera.looking_at(target_m + distance_m * back, target_m, fov_deg, size)


def build_site(recipe: Recipe, rig: Rig, rng: np.random.Generator) -> Site:
    """The ring takes its distance and pitch from the four cameras at the points of the compass."""
    half_m = np.multiply(rig.region_m, rng.uniform(0.85, 1.15, 2)) / 2
    cuts = rng.uniform(0.5, 0.95, (4, 2))  # a rectangle with each corner cut off
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    outline = np.vstack(
        [corners * np.c_[cuts[:, 0], np.ones(4)], corners * np.c_[np.ones(4), cuts[:, 1]]]
    )
    compass = -np.pi / 2 * np.arange(4)
    bearings = np.r_[compass, -2 * np.pi * (np.arange(rig.ring) + 0.5) / max(rig.ring, 1)]
    distances_m = rng.uniform(*recipe.distance_m, 4)
    pitches_deg = (rng.uniform(*recipe.pitch_deg) + rng.normal(0, 5, 4)).clip(*recipe.pitch_deg)
    between = partial(np.interp, xp=compass, period=2 * np.pi)
    fov_deg = rng.uniform(*recipe.fov_deg)
    cameras = [
        aimed_camera(
            np.zeros(3),
            between(at, fp=distances_m),
            at,
            between(at, fp=pitches_deg),
            fov_deg,
            recipe.size,
        )
        for at in bearings
    ]
    return Site(half_m * outline[ConvexHull(outline).vertices], cameras)
