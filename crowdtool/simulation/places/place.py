"""A place: a strip of open ground along x, its relief across y, frontages and props."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import (
    Mesh,
    copies,
    from_triangles,
    join,
    material,
    solid,
    yaw_matrices,
)
from crowdtool.simulation.places import finishes
from crowdtool.simulation.places.frontages import FRONTAGES, UNIT_M
from crowdtool.simulation.places.kinds import KINDS
from crowdtool.simulation.places.props import PROPS

CELL_M, CLEARANCE_M = 0.15, 0.3  # of the map of free ground; between a person's centre and a prop
_FAR_M, _MOST_PROPS = 3000.0, 300


class Place(NamedTuple):
    kind: str
    mesh: Mesh
    half_m: np.ndarray  # (2,) the open ground reaches this far along x and y
    free: np.ndarray  # (rows, cols) where a person may stand, from -half_m in steps of CELL_M
    profile_m: np.ndarray  # (K, 2) y and the ground's height there
    seats: np.ndarray  # (S, 4) x, y, height above the ground, direction faced

    def elevation_m(self, points_m: np.ndarray) -> np.ndarray:
        return np.interp(points_m[..., 1], *self.profile_m.T)

    def is_free(self, points_m: np.ndarray) -> np.ndarray:
        cols, rows = ((points_m + self.half_m) / CELL_M).astype(int).T
        return self.free[rows.clip(0, len(self.free) - 1), cols.clip(0, self.free.shape[1] - 1)] > 0


def _relief(rng: Generator, relief: str, half_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The profile, which is 0 at the origin, and seats along the edges of steps."""
    profile, seats = np.zeros((1, 2)), np.zeros((0, 4))
    if relief == "slope":
        profile = np.outer((-half_m[1], half_m[1]), (1, rng.uniform(-0.12, 0.12)))
    elif relief != "flat":
        tread_m, rise_m = (0.9, 0.4) if relief == "stands" else (rng.uniform(0.35, 0.8), 0.16)
        edges_m = np.arange(rng.uniform(-0.3, 0.1) * half_m[1], half_m[1] - 1, tread_m)
        edges_m = edges_m if relief == "stands" else edges_m[: rng.integers(3, 18)]
        levels_m = rise_m * (np.arange(len(edges_m))[:, None] + (0, 1))
        profile = np.column_stack([(edges_m[:, None] + (0, 0.01)).ravel(), levels_m.ravel()])
        x, y = np.meshgrid(np.arange(-half_m[0], half_m[0], 0.68), edges_m + 0.16)
        seats = np.column_stack([x.ravel(), y.ravel(), np.tile((0, -np.pi / 2), (x.size, 1))])
    profile[:, 1] -= np.interp(0, *profile.T)
    return profile, seats


def sheet(profile_m: np.ndarray, x_m: tuple, y_m: tuple, lift_m: float, look: np.ndarray) -> Mesh:
    """A rectangle that follows the relief."""
    knots = profile_m[:, 0]
    y = np.r_[y_m[0], knots[(knots > y_m[0]) & (knots < y_m[1])], y_m[1]]
    left, right = (
        np.column_stack([0 * y + x, y, np.interp(y, *profile_m.T) + lift_m]) for x in x_m
    )
    corners = left[:-1], right[:-1], right[1:], left[:-1], right[1:], left[1:]
    return from_triangles(np.stack(corners, 1), None, look)


def _floor(rng: Generator, kind: str, half_m: np.ndarray, profile_m: np.ndarray) -> list[Mesh]:
    """The ground, with bands and patches of other paving, and painted lines."""
    grounds, (length_m, width_m) = KINDS[kind].grounds.split(), half_m + 1.5
    far, along, across = (-_FAR_M, _FAR_M), (-length_m, length_m), (-width_m, width_m)
    sheets = [(far, far, finishes.ground(rng, KINDS[kind].beyond))]
    sheets.append((along, across, finishes.ground(rng, rng.choice(grounds))))
    for _ in range(rng.integers(7)):
        size_m = np.exp(rng.uniform(-1.2, 2, 2))
        size_m[rng.integers(2)] *= rng.choice((1, 100))
        centre_m = rng.uniform(-1, 1, 2) * np.minimum(half_m, 20)
        x_m, y_m = np.clip([centre_m - size_m, centre_m + size_m], -half_m, half_m).T
        sheets.append((tuple(x_m), tuple(y_m), finishes.ground(rng, rng.choice(grounds))))
    pieces = [
        sheet(profile_m, x, y, 0.002 * (n - 1), look) for n, (x, y, look) in enumerate(sheets)
    ]
    if "asphalt" in grounds:  # a crossing, or parking bays
        look, (step_m, stripe_m) = (
            material(rng, (0.8, 0.8, rng.choice((0.3, 0.8)))),
            ((1, 0.5), (2.5, 0.12))[rng.integers(2)],
        )
        x_m, y_m = rng.uniform(-10, 6), np.arange(-min(half_m[1], 15), min(half_m[1], 15), step_m)
        pieces += [sheet(profile_m, (x_m, x_m + 4), (y, y + stripe_m), 0.016, look) for y in y_m]
    return pieces


def _surroundings(rng: Generator, place: Place) -> list[Mesh]:
    kind, pieces = KINDS[place.kind], []
    for turn in range(4):
        along_m, away_m = place.half_m[::-1] if turn % 2 else place.half_m
        name = rng.choice(kind.frontages.split())
        offsets_m = np.arange(-along_m, along_m + UNIT_M / 2, UNIT_M)
        spots_m = np.column_stack([offsets_m, 0 * offsets_m + away_m, 0 * offsets_m])
        spots_m = spots_m @ yaw_matrices(turn * np.pi / 2).T
        spots_m[:, 2] = place.elevation_m(spots_m)
        which = rng.integers(5 if name in ("shops", "offices", "wall") else 2, size=len(spots_m))
        for unit in np.unique(which):
            turns = yaw_matrices(np.full((which == unit).sum(), turn * np.pi / 2))
            pieces.append(copies(join(FRONTAGES[name](rng)), turns, spots_m[which == unit]))
    if kind.indoors:
        # A hall is a box turned inside out, so that cameras and lamps outside it see straight in.
        look = finishes.facade(rng) if rng.random() < 0.5 else finishes.goods(rng)
        hall = solid("box", (*2 * place.half_m + 7, 20), (0, 0, -8), look)
        return [*pieces, from_triangles(hall.vertices_m[::-1], None, look)]
    for _ in range(4):  # a skyline of buildings and woods
        bearings = rng.uniform(0, 2 * np.pi, 25)
        ways = np.column_stack([np.cos(bearings), np.sin(bearings)])
        spots_m = (
            ways
            / np.abs(ways).max(1, keepdims=True)
            * (place.half_m + rng.uniform(35, 160, (25, 1)))
        )
        shape, look = (
            ("box", finishes.facade(rng)) if rng.random() < 0.6 else ("clump", finishes.leaves(rng))
        )
        block = solid(shape, rng.uniform(10, 22, 3), (0, 0, -4), look)
        spots_m = np.column_stack([spots_m, place.elevation_m(spots_m)])
        pieces.append(copies(block, yaw_matrices(bearings), spots_m, rng.uniform(0.6, 1.6, 25)))
    return pieces


def take_ground(
    place: Place, half_m: tuple[float, float], turn: np.ndarray, spot_m: np.ndarray
) -> None:
    """Mark a prop's rectangle, turned by a (2, 2) matrix, in `place.free`."""
    if any(half_m):
        corners_m = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * np.add(half_m, CLEARANCE_M)
        outline = (corners_m @ turn.T + spot_m + place.half_m) / CELL_M
        cv2.fillConvexPoly(place.free, outline.astype(np.int32), 0)


def _furnish(
    rng: Generator, place: Place, keep_clear_m: np.ndarray
) -> tuple[list[Mesh], list[np.ndarray]]:
    """Props and their seats. It marks their ground in `place.free`."""
    names = [*KINDS[place.kind].props.split(), "litter", *rng.choice(list(PROPS), 2)]
    count = min(
        4 * place.half_m.prod() * np.exp(rng.uniform(np.log(0.008), np.log(0.08))), _MOST_PROPS
    )
    pieces, seats, taken = [], [], [(*at, 2.0) for at in keep_clear_m]
    for name, wanted in zip(
        names, rng.multinomial(int(count) + 4, rng.dirichlet([1.5] * len(names)))
    ):
        if not wanted:
            continue
        prop, spots = PROPS[name](rng), []
        reach_m, lined_up = np.hypot(*prop.half_m), rng.random() < 0.5
        row_m = rng.choice((-1, 1)) * rng.uniform(0.3, 0.95) * place.half_m[1]
        # More of them stand near the origin, where cameras aim.
        for x, y, yaw in rng.triangular(-1, 0, 1, (wanted, 3)) * (*place.half_m, 4 * np.pi):
            y, yaw = (row_m, np.pi * (row_m < 0)) if lined_up else (y, yaw)
            others = np.reshape(taken, (-1, 3))
            if (np.hypot(others[:, 0] - x, others[:, 1] - y) > others[:, 2] + reach_m).all():
                taken.append((x, y, reach_m))
                spots.append((x, y, np.interp(y, *place.profile_m.T), yaw))
        spots_m, yaws = np.hsplit(np.reshape(spots, (-1, 4)), [3])
        turns = yaw_matrices(yaws[:, 0])
        pieces.append(copies(join(prop.solids), turns, spots_m))
        for turn, spot_m, (yaw,) in zip(turns[:, :2, :2], spots_m[:, :2], yaws):
            take_ground(place, prop.half_m, turn, spot_m)
            own = np.reshape(prop.seats, (-1, 4))
            seats.append(
                np.column_stack([own[:, :2] @ turn.T + spot_m, own[:, 2], own[:, 3] + yaw])
            )
    return pieces, seats


def build_place(
    rng: Generator,
    kind: str,
    length_m: float,
    least_width_m: float,
    keep_clear_m: np.ndarray,
    level: bool = False,
) -> Place:
    """The open ground reaches at least these distances from the origin, along x and y.

    No prop stands near the (N, 2) points `keep_clear_m`.
    """
    half_m = np.array(
        [length_m, max(least_width_m, min(rng.uniform(*KINDS[kind].half_width_m), length_m))]
    )
    relief = "flat" if level else rng.choice(KINDS[kind].reliefs.split())
    profile_m, step_seats = _relief(rng, relief, half_m)
    free = np.zeros((2 * half_m[::-1] / CELL_M).astype(int), np.uint8)
    free[3:-3, 3:-3] = 1
    floor = join(_floor(rng, kind, half_m, profile_m))
    place = Place(kind, floor, half_m, free, profile_m, step_seats)
    props, seats = _furnish(rng, place, keep_clear_m)
    return place._replace(
        mesh=join([*props, *_surroundings(rng, place), floor]),
        seats=np.vstack([step_seats[place.is_free(step_seats[:, :2])], *seats]),
    )
