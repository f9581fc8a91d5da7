"""A place, a crowd and a light at one instant, ready for any number of cameras."""

from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Camera
from crowdtool.simulation.mesh import Mesh, join
from crowdtool.simulation.people.crowd import Crowd
from crowdtool.simulation.places.place import CELL_M, Place
from crowdtool.simulation.rendering.raster import rasterize
from crowdtool.simulation.weather import Light

_CELLS_PER_M2 = 1 / CELL_M**2


class Shadows(NamedTuple):
    matrix: np.ndarray  # of a camera at the sun, so far off that its rays are parallel
    nearness: np.ndarray
    texel_m: float
    cover: np.ndarray  # on the place's map: the share of the sky that people and props hide
    half_m: np.ndarray


class World(NamedTuple):
    crowd: Crowd
    mesh: Mesh  # all but the bodies
    light: Light
    shadows: Shadows


def batches(crowd: Crowd, mesh: Mesh) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(crowd.bodies.vertices_m, crowd.bodies.faces), (mesh.vertices_m[None], mesh.faces)]


def assemble(
    place: Place, crowd: Crowd, light: Light, shown_m: np.ndarray, shadow_side: int
) -> World:
    """The sun casts shadows around the (M, 3) points `shown_m`."""
    mesh, centre_m = join([crowd.accessories, place.mesh]), (shown_m.min(0) + shown_m.max(0)) / 2
    radius_m = 1.15 * np.linalg.norm(shown_m - centre_m, axis=1).max() + 4
    side, fov_deg = shadow_side if light.sun.any() else 1, np.degrees(2 * np.arctan(1 / 40))
    sun = Camera.looking_at(
        centre_m + 40 * radius_m * light.to_sun, centre_m, fov_deg, (side, side)
    )
    nearness = rasterize(batches(crowd, mesh) if side > 1 else [], sun).nearness

    per_m2 = (place.free == 0).astype(np.float32)
    cols, rows = ((crowd.facts["position_m"][:, :2] + place.half_m) / CELL_M).astype(int).T
    np.add.at(
        per_m2, (rows.clip(0, len(per_m2) - 1), cols.clip(0, per_m2.shape[1] - 1)), _CELLS_PER_M2
    )
    per_m2 = cv2.GaussianBlur(per_m2, (11, 11), 0.3 / CELL_M)
    shadows = Shadows(
        sun.matrix, nearness, 2 * radius_m / side, per_m2 / (per_m2 + 2), place.half_m
    )
    return World(crowd, mesh, light, shadows)
