"""Statues and look-alikes, put where the cameras of one shot will see them."""

import numpy as np
from numpy.random import Generator

from crowdtool.geometry import Camera
from crowdtool.simulation.mesh import copies, join, yaw_matrices
from crowdtool.simulation.people.crowd import Mannequin
from crowdtool.simulation.people.formations import Ground
from crowdtool.simulation.people.statues import statues
from crowdtool.simulation.places.lookalikes import LOOKALIKES
from crowdtool.simulation.places.place import take_ground

_MOST_TAKEN = 0.3  # of the crowd's ground


def _spots_in_view(camera: Camera, ground: Ground, rng: Generator) -> np.ndarray:
    """(M, 2) points of the ground, spread evenly over the picture, not far beyond the crowd."""
    pixels = np.c_[rng.random((60, 2)) * camera.size[::-1], np.ones(60)]
    rays = pixels @ np.linalg.inv(camera.intrinsics).T @ camera.rotation
    drop_m = ground.place.elevation_m(ground.spots_m).mean() - camera.centre_m[2]
    offsets_m = rays[:, :2] * drop_m / np.minimum(rays[:, 2:], -1e-6)
    reach_m = np.linalg.norm(ground.spots_m - camera.centre_m[:2], axis=1).max() + 10
    return camera.centre_m[:2] + offsets_m[np.linalg.norm(offsets_m, axis=1) < reach_m]


def with_clutter(
    ground: Ground, cameras: list[Camera], mannequin: Mannequin, rng: Generator
) -> Ground:
    """The ground that is left, in a place that holds a few more things."""
    place, pieces = ground.place._replace(free=ground.place.free.copy()), []
    feet_m = np.array([camera.centre_m[:2] for camera in cameras])
    spots_m = np.vstack([_spots_in_view(camera, ground, rng) for camera in cameras])
    wanted = rng.integers(2, 10)
    for spot_m in rng.permutation(spots_m[place.is_free(spots_m)])[:wanted]:
        if rng.random() < 0.2:
            prop = statues(mannequin, place, rng)
        else:
            prop = LOOKALIKES[rng.integers(len(LOOKALIKES))](rng)
        x_m, y_m = (feet_m - spot_m).T
        if np.hypot(x_m, y_m).min() < max(prop.half_m) + 0.5 or not place.is_free(spot_m[None]):
            continue
        turn = yaw_matrices(rng.normal(np.arctan2(y_m[:1], x_m[:1]) + np.pi / 2, 0.8))
        trial = place._replace(free=place.free.copy())
        take_ground(trial, prop.half_m, turn[0, :2, :2], spot_m)
        if trial.is_free(ground.spots_m).mean() > 1 - _MOST_TAKEN:
            place, base_m = trial, np.r_[spot_m, place.elevation_m(spot_m)]
            pieces.append(copies(join(prop.solids), turn, base_m[None]))
    left = place.is_free(ground.spots_m)
    return ground._replace(
        place=place._replace(mesh=join([*pieces, place.mesh])),
        spots_m=ground.spots_m[left],
        area_m2=ground.area_m2 * left.mean(),
    )
