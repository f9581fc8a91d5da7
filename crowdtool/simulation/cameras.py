"""Where cameras stand, and the ground that they want filled."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from crowdtool.geometry import Camera
from crowdtool.simulation.people.formations import Ground
from crowdtool.simulation.places.place import Place
from crowdtool.simulation.recipe import Recipe, Rig
from crowdtool.simulation.rendering.raster import rasterize
from crowdtool.simulation.setups import MOUNTS

HEAD_M = 0.23  # from chin to crown
_LOWEST_M = 1.9  # of a camera above the ground
_RIG_PX_PER_M = (15, 90)  # where a camera of `Rig.mounts` aims


class Site(NamedTuple):
    region_m: np.ndarray  # (K, 2) corners of a convex polygon about the origin, anticlockwise
    cameras: list[Camera]

    def contains(self, points_m: np.ndarray) -> np.ndarray:
        sides = ConvexHull(self.region_m).equations
        return ((points_m[:, None] * sides[:, :2]).sum(2) + sides[:, 2] < 0).all(1)


def log_uniform(rng: Generator, limits: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(limits))))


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


def rolled(camera: Camera, angle: float) -> Camera:
    roll = Rotation.from_rotvec((0, 0, angle)).as_matrix()
    return replace(
        camera, rotation=roll @ camera.rotation, translation_m=roll @ camera.translation_m
    )


def _fov_deg(px_per_m: float, distance_m: float, size: tuple[int, int]) -> float:
    return float(np.degrees(2 * np.arctan(size[0] / 2 / (px_per_m * distance_m))))


def above_ground(camera: Camera, place: Place, lowest_m: float = _LOWEST_M) -> Camera:
    centre_m = camera.centre_m
    centre_m[2] = max(centre_m[2], place.elevation_m(centre_m) + lowest_m)
    return replace(camera, translation_m=-camera.rotation @ centre_m)


def raised_and_aimed(camera: Camera, place: Place) -> Camera:
    """`above_ground`, and turned back to the origin, which a long lens would otherwise lose."""
    centre_m, axis = camera.centre_m, camera.rotation[2]
    fov_deg = _fov_deg(camera.intrinsics[0, 0], 1, camera.size)
    target_m = centre_m - axis * (centre_m @ axis)
    return Camera.looking_at(above_ground(camera, place).centre_m, target_m, fov_deg, camera.size)


def _mounted(
    mount: str, half_m: np.ndarray, bearing: float, size: tuple[int, int], rng: Generator
) -> Camera:
    """A camera whose picture spans from most of the region to over twice its width."""
    half_widths, beyond_m, pitches_deg = MOUNTS[mount]
    distance_m = half_widths * half_m.max() + rng.uniform(*beyond_m)
    px_per_m = np.clip(size[1] / (half_m.sum() * log_uniform(rng, (0.85, 2.4))), *_RIG_PX_PER_M)
    target_m = np.r_[0.25 * half_m * rng.uniform(-1, 1, 2), rng.uniform(0.3, 1)]
    fov_deg = min(_fov_deg(px_per_m, distance_m, size), 75)
    return aimed_camera(target_m, distance_m, bearing, rng.uniform(*pitches_deg), fov_deg, size)


def build_site(recipe: Recipe, rig: Rig, rng: Generator) -> Site:
    """The ring takes its distance and pitch from the four cameras at the points of the compass."""
    scale = log_uniform(rng, rig.scale)
    half_m = scale * np.multiply(rig.region_m, rng.uniform(0.85, 1.15, 2)) / 2
    cuts = rng.uniform(0.5, 0.95, (4, 2))  # a rectangle with each corner cut off
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    outline = np.vstack(
        [corners * np.c_[cuts[:, 0], np.ones(4)], corners * np.c_[np.ones(4), cuts[:, 1]]]
    )
    compass = -np.pi / 2 * np.arange(4)
    bearings = np.r_[compass, -2 * np.pi * (np.arange(rig.ring) + 0.5) / max(rig.ring, 1)]
    region_m = half_m * outline[ConvexHull(outline).vertices]
    if rig.mounts:
        mounts = rng.choice(rig.mounts, len(bearings))
        if rng.random() < 0.45:  # many real rigs are all of one kind
            mounts[:] = mounts[0]
        bearings += 0.6 * rig.wander * rng.uniform(-1, 1, len(bearings))
        return Site(
            region_m, [_mounted(m, half_m, at, recipe.size, rng) for m, at in zip(mounts, bearings)]
        )
    distances_m = scale * rng.uniform(*recipe.distance_m, 4)
    pitches_deg = (log_uniform(rng, recipe.pitch_deg) * rng.normal(1, 0.14, 4)).clip(
        *recipe.pitch_deg
    )
    between = partial(np.interp, xp=compass, period=2 * np.pi)
    fov_deg, cameras = rng.uniform(*recipe.fov_deg), []
    for at in bearings:
        x, y, turn, far, zoom = rig.wander * rng.uniform(-1, 1, 5)
        target_m, distance_m = (
            0.3 * np.r_[half_m * (x, y), 0],
            between(at, fp=distances_m) * (1 + 0.15 * far),
        )
        cameras.append(
            aimed_camera(
                target_m,
                distance_m,
                at + 0.6 * turn,
                between(at, fp=pitches_deg),
                fov_deg * (1 + 0.15 * zoom),
                recipe.size,
            )
        )
    return Site(region_m, cameras)


def site_ground(site: Site, place: Place, count: int, rng: Generator) -> Ground:
    low_m, high_m = site.region_m.min(0), site.region_m.max(0)
    spots_m = rng.uniform(low_m, high_m, (2000 + 4 * count, 2))
    usable = site.contains(spots_m) & place.is_free(spots_m)
    return Ground(place, spots_m[usable], (high_m - low_m).prod() * usable.mean(), site.contains)


def aim_camera(recipe: Recipe, place: Place, rng: Generator) -> Camera:
    """One camera above the open ground, not quite level."""
    distance_m, pitch_deg = log_uniform(rng, recipe.distance_m), log_uniform(rng, recipe.pitch_deg)
    if recipe.camera_height_m:
        slant_m = (rng.uniform(*recipe.camera_height_m) - 1) / np.sin(np.radians(pitch_deg))
        distance_m = float(np.clip(slant_m, *recipe.distance_m))
    target_m = np.r_[rng.uniform(-0.6, 0.6, 2) * np.minimum(place.half_m, distance_m), 1.0]
    target_m[2] += place.elevation_m(target_m)
    bearings = rng.uniform(0, 2 * np.pi, 200)
    feet_m = target_m[:2] + distance_m * np.cos(np.radians(pitch_deg)) * np.column_stack(
        [np.cos(bearings), np.sin(bearings)]
    )
    bearing = bearings[(np.abs(feet_m) < place.half_m - 0.5).all(1).argmax()]
    fov_deg = rng.uniform(*recipe.fov_deg)
    if recipe.px_per_m:
        zoomed_deg = _fov_deg(log_uniform(rng, recipe.px_per_m), distance_m, recipe.size)
        fov_deg = float(np.clip(zoomed_deg, *recipe.fov_deg))
    camera = aimed_camera(target_m, distance_m, bearing, pitch_deg, fov_deg, recipe.size)
    lowest_m = recipe.camera_height_m[0] if recipe.camera_height_m else _LOWEST_M
    return above_ground(rolled(camera, rng.normal(0, 0.03)), place, lowest_m)


def ground_in_shot(
    camera: Camera,
    place: Place,
    head_px: tuple[float, float],
    count: int,
    area_m2: float,
    rng: Generator,
) -> Ground:
    """The nearest `area_m2`, or all, of the ground on which the camera would see a person."""
    foot_m, (farthest_m, nearest_m) = (
        camera.centre_m[:2],
        camera.intrinsics[0, 0] * HEAD_M / np.array(head_px),
    )
    small = replace(camera, lens=None).resized((72, 96))
    scenery = rasterize([(place.mesh.vertices_m[None], place.mesh.faces)], small).nearness

    def contains(points_m: np.ndarray, reach_m: float = np.inf) -> np.ndarray:
        levels_m = place.elevation_m(points_m)[:, None]
        at_px, depth_m, head = small.locate(np.hstack([points_m, levels_m + 1.5]))
        cols, rows = np.where(head[:, None], at_px, 0).astype(int).T
        feet = small.sees(np.hstack([points_m, levels_m + 0.5]))
        shown = np.where(head, scenery[rows, cols] * (depth_m - 0.5) < 1, feet)
        return (
            shown
            & (depth_m > max(nearest_m, 1.5))
            & (depth_m < farthest_m)
            & (np.hypot(*(points_m - foot_m).T) <= reach_m)
        )

    # A first, coarse pass finds the sector that is worth sampling.
    forward = np.arctan2(camera.rotation[2, 1], camera.rotation[2, 0])
    low, high = (
        np.array([0, forward - np.pi]),
        np.array([1.3 * min(farthest_m, 2 * place.half_m.max()), forward + np.pi]),
    )
    for samples, power in ((3000, 1), (2000 + 5 * count, 2)):
        radii_m = np.sort(rng.uniform(low[0] ** power, high[0] ** power, samples)) ** (1 / power)
        polar = np.column_stack([radii_m, rng.uniform(low[1], high[1], samples)])
        spots_m = foot_m + polar[:, :1] * np.column_stack(
            [np.cos(polar[:, 1]), np.sin(polar[:, 1])]
        )
        usable = place.is_free(spots_m) & contains(spots_m)
        if not usable.any():
            return Ground(place, spots_m[:0], 0.0, contains)
        share_m2 = (high[0] ** 2 - low[0] ** 2) * (high[1] - low[1]) / 2 / samples
        low, high = polar[usable].min(0) - (0, 0.03), np.add(polar[usable].max(0), (0.5, 0.03))
    nearest = np.flatnonzero(usable)[: max(int(area_m2 / share_m2), 20)]
    return Ground(
        place,
        spots_m[nearest],
        share_m2 * len(nearest),
        partial(contains, reach_m=radii_m[nearest[-1]] + 1),
    )
