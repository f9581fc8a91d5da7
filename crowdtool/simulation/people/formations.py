"""Where people would like to be: alone, in groups, in queues, packed together or seated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from crowdtool.simulation.mesh import yaw_matrices
from crowdtool.simulation.people.poses import Action
from crowdtool.simulation.places.kinds import KINDS
from crowdtool.simulation.places.place import Place

FORMATIONS = ("seated", "packed", "queues", "groups", "alone")


class Ground(NamedTuple):
    """The part of a place that a crowd may fill."""

    place: Place
    spots_m: np.ndarray  # (M, 2) free points, spread evenly over it
    area_m2: float
    contains: Callable[[np.ndarray], np.ndarray]


class Plan(NamedTuple):
    position_m: np.ndarray  # (N, 2)
    yaw: np.ndarray  # (N,) the direction faced
    action: np.ndarray  # (N,)
    seat_m: np.ndarray  # (N,) above the ground


def _rows(position_m: np.ndarray, *columns: np.ndarray | float) -> np.ndarray:
    return np.column_stack([position_m, *(np.broadcast_to(c, len(position_m)) for c in columns)])


def _turned(offsets_m: np.ndarray, yaw: np.ndarray | float) -> np.ndarray:
    return (yaw_matrices(yaw)[..., :2, :2] @ offsets_m[..., None])[..., 0]


def _away(points_m: np.ndarray, others_m: np.ndarray, least_m: float) -> np.ndarray:
    return KDTree(others_m).query(points_m, distance_upper_bound=least_m)[0] > least_m


def _seated(count: int, ground: Ground, spots_m: np.ndarray, rng: Generator) -> np.ndarray:
    seats = ground.place.seats[ground.contains(ground.place.seats[:, :2])]
    if KINDS[ground.place.kind].lawn:
        seats = np.vstack(
            [seats, _rows(spots_m[-count:], 0, rng.uniform(0, 2 * np.pi, len(spots_m[-count:])))]
        )
    # Those near one spot fill first.
    apart_m = np.linalg.norm(seats[:, :2] - spots_m[0], axis=1) * rng.uniform(0.5, 1, len(seats))
    seats = seats[np.argsort(apart_m)[:count]]
    return _rows(seats[:, :2], seats[:, 3], Action.SITTING, seats[:, 2])


def _packed(
    count: int,
    ground: Ground,
    taken_m: np.ndarray,
    centre_m: np.ndarray,
    per_m2: float,
    rng: Generator,
) -> np.ndarray:
    """Staggered rows that face one way. People are wider than they are deep."""
    side, yaw = int(2 * np.sqrt(count)) + 2, rng.uniform(0, 2 * np.pi)
    row, seat = np.mgrid[-side:side, -side:side].reshape(2, -1)
    slack = max(1 - per_m2 / 4.5, 0)
    lattice = np.column_stack([row * 0.78, (seat + row % 2 / 2) / 0.78])
    offsets_m = (lattice + rng.normal(0, 0.03 + 0.45 * slack, lattice.shape)) / np.sqrt(per_m2)
    apart = np.linalg.norm(offsets_m * np.exp(rng.uniform(-0.6, 0.6, 2)), axis=1)
    spots_m = centre_m + _turned(offsets_m[np.argsort(apart)], yaw)
    spots_m = spots_m[ground.place.is_free(spots_m)]
    spots_m = spots_m[ground.contains(spots_m) & _away(spots_m, taken_m, 0.5)][:count]
    yaws = yaw + rng.normal(0, 0.04 + slack * rng.choice((0.5, 3)), len(spots_m))
    action = Action.PACKED if per_m2 > 2.5 else int(rng.choice((Action.STANDING, Action.WALKING)))
    return _rows(spots_m, yaws, action, 0)


def _queue(count: int, start_m: np.ndarray, rng: Generator) -> np.ndarray:
    yaws = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.08, count))
    steps_m = np.column_stack([-rng.uniform(0.5, 0.9, count), rng.normal(0, 0.1, count)])
    return _rows(
        start_m + np.cumsum(_turned(steps_m, yaws), 0),
        yaws + rng.normal(0, 0.4, count),
        Action.STANDING,
        0,
    )


def _parties(sizes: np.ndarray, spots_m: np.ndarray, rng: Generator) -> np.ndarray:
    """Each party walks abreast, mostly along the place, or stands in a ring."""
    count, party = len(sizes), np.arange(len(sizes)).repeat(sizes)
    member, size = np.arange(len(party)) - (np.cumsum(sizes) - sizes)[party], sizes[party]
    walks = (rng.random(count) < rng.uniform(0.2, 0.95))[party]
    heading = (
        np.pi * rng.integers(2, size=count) + rng.normal(0, rng.choice((0.25, 0.6, 3)), count)
    )[party]
    bearing = heading + 2 * np.pi * member / size
    abreast_m = _turned(np.column_stack([-0.8 * (member // 3), 0.6 * (member % 3)]), heading)
    ring_m = _turned(np.outer(0.25 + 0.09 * size, (-1, 0)), bearing)
    position_m = spots_m[party % len(spots_m)] + np.where(walks[:, None], abreast_m, ring_m)
    yaw = np.where(walks, heading, bearing) + rng.normal(0, np.where(walks, 0.08, 0.5))
    action = np.where(walks, Action.WALKING, Action.STANDING)
    return _rows(position_m + rng.normal(0, 0.08, position_m.shape), yaw, action, 0)


def plan_crowd(
    count: int,
    ground: Ground,
    odds: tuple[float, ...],
    packed_per_m2: tuple[float, float],
    rng: Generator,
) -> Plan:
    """About `count` people, who may still overlap. `odds` are the mean shares of FORMATIONS."""
    if not (count and len(ground.spots_m)):
        return Plan(np.zeros((0, 2)), np.zeros(0), np.zeros(0, int), np.zeros(0))
    # Smooth waves make some parts busier than others.
    waves = rng.normal(0, 4 / np.sqrt(ground.area_m2), (3, 2))
    appeal = np.sin((ground.spots_m[:, None] * waves).sum(2) + rng.uniform(0, 7, 3)).sum(1)
    spots_m = ground.spots_m[np.argsort(-appeal * rng.random() - rng.gumbel(size=len(appeal)))]
    shares = rng.gamma(3 * np.array(odds) / sum(odds))
    if odds[0] and ground.place.kind == "stadium":
        shares[0] += rng.uniform(1, 10)
    mean_per_m2 = count / ground.area_m2
    if odds[1]:  # above one a square metre, more and more must be packed
        shares[1] += 3 * shares.sum() * max(mean_per_m2 - 1, 0) ** 2
    seated, packed, queued, grouped, _ = rng.multinomial(count, shares / shares.sum())
    parts = [_seated(seated, ground, spots_m, rng)] if seated else []
    for size in filter(None, rng.multinomial(packed, rng.dirichlet([1] * rng.integers(1, 4)))):
        per_m2 = min(
            max(np.exp(rng.uniform(*np.log(packed_per_m2))), 1.2 * mean_per_m2), packed_per_m2[1]
        )
        taken_m = np.vstack([np.zeros((0, 2)), *(part[:, :2] for part in parts)])
        block = _packed(size, ground, taken_m, spots_m[0], per_m2, rng)
        parts.append(block)
        elsewhere = _away(spots_m, block[:, :2], 0.7)
        spots_m = spots_m[elsewhere] if elsewhere.any() else spots_m
    for size in filter(None, rng.multinomial(queued, rng.dirichlet([3] * (1 + queued // 15)))):
        queue = _queue(size, rng.choice(spots_m), rng)
        parts.append(queue[ground.contains(queue[:, :2]) & ground.place.is_free(queue[:, :2])])
    sizes = rng.choice([2, 2, 2, 3, 3, 4, 6], grouped // 3)
    alone = max(count - sum(map(len, parts)) - sizes.sum(), 0)
    parties = _parties(np.r_[sizes, np.ones(alone, int)], spots_m, rng)
    rows = np.vstack([*parts, parties[ground.place.is_free(parties[:, :2])]])
    return Plan(rows[:, :2], rows[:, 2], rows[:, 3].astype(int), rows[:, 4])
