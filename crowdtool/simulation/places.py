"""Procedural places: a level square with buildings around it and props that hide people."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from crowdtool.simulation.mesh import Mesh, Pattern, join, material, placed, solid

Prop = tuple[list[Mesh], float]  # its solids, and the radius of ground that it takes


class Place(NamedTuple):
    mesh: Mesh
    obstacles_m: np.ndarray  # (N, 3) x, y, radius
    radius_m: float  # of the open ground about the origin

    def is_free(self, points_m: np.ndarray, margin_m: float) -> np.ndarray:
        """Whether each (x, y) is on open ground, `margin_m` clear of every prop."""
        free = np.linalg.norm(points_m, axis=1) < self.radius_m
        tree, (centres_m, radii_m) = KDTree(points_m), np.hsplit(self.obstacles_m, [2])
        for blocked in tree.query_ball_point(centres_m, radii_m[:, 0] + margin_m):
            free[blocked] = False
        return free


def _paint(rng: np.random.Generator, low: float, high: float, tint: float) -> np.ndarray:
    return (rng.uniform(low, high) * (1 + rng.uniform(-tint, tint, 3))).clip(0, 1)


def _plain(colour: np.ndarray, period_m: float = 0.5) -> np.ndarray:
    return material(colour, 0.8 * colour, Pattern.MOTTLED, period_m)


def _paving(rng: np.random.Generator) -> np.ndarray:
    kind = rng.choice(["tiles", "asphalt", "grass", "sand"], p=[0.5, 0.25, 0.15, 0.1])
    stone = _paint(rng, 0.4, 0.78, 0.05) * (1 - rng.uniform(0, 0.2) * np.array([0, 0.6, 1]))
    if kind == "tiles":
        return material(stone, stone * rng.uniform(0.55, 0.9), Pattern.TILES, rng.uniform(0.3, 1.5))
    colour = {"asphalt": (0.4, 0.4, 0.42), "grass": (0.36, 0.48, 0.24), "sand": (0.78, 0.7, 0.54)}
    return _plain(np.array(colour[kind]) * _paint(rng, 0.8, 1.15, 0.05), rng.uniform(0.5, 3))


def _tree(rng: np.random.Generator) -> Prop:
    trunk_m, crown_m = rng.uniform(2.3, 3.2), rng.uniform(1.2, 2.2)
    green = np.array([0.3, 0.48, 0.2]) * _paint(rng, 0.7, 1.2, 0.2)
    leaves = material(green, 0.35 * green, Pattern.MOTTLED, 0.12)
    bark = _plain(np.array([0.36, 0.27, 0.2]), 0.1)
    solids = [solid("cylinder", (0.28, 0.28, trunk_m + 0.6), (0, 0, 0), bark)]
    for x, y, z in rng.uniform(-0.35, 0.35, (5, 3)) * crown_m:
        solids.append(solid("ball", [crown_m] * 3, (x, y, trunk_m + abs(z)), leaves))
    return solids, 0.2


def _lamp(rng: np.random.Generator) -> Prop:
    height_m, metal = rng.uniform(3, 5), _plain(_paint(rng, 0.15, 0.6, 0.05))
    globe = solid("ball", (0.35, 0.35, 0.35), (0, 0, height_m), _plain(np.full(3, 0.95)))
    return [solid("cylinder", (0.12, 0.12, height_m), (0, 0, 0), metal), globe], 0.1


def _bin(rng: np.random.Generator) -> Prop:
    width_m, look = rng.uniform(0.2, 0.6), _plain(_paint(rng, 0.15, 0.6, 0.5))
    return [solid("cylinder", (width_m, width_m, rng.uniform(0.7, 1.2)), (0, 0, 0), look)], 0.3


def _bench(rng: np.random.Generator) -> Prop:
    wood = _plain(np.array([0.55, 0.4, 0.26]) * rng.uniform(0.6, 1.2), 0.1)
    legs = [solid("box", (0.08, 0.45, 0.42), (x, 0, 0), wood) for x in (-0.75, 0.75)]
    seat = solid("box", (1.8, 0.5, 0.06), (0, 0, 0.42), wood)
    return [*legs, seat, solid("box", (1.8, 0.06, 0.35), (0, 0.24, 0.52), wood)], 0.9


def _sign(rng: np.random.Generator) -> Prop:
    poster = material(_paint(rng, 0.4, 0.9, 0.6), _paint(rng, 0.1, 0.6, 0.6), Pattern.MOTTLED, 0.2)
    return [solid("box", (1.0, 0.15, rng.uniform(1.2, 2.4)), (0, 0, 0), poster)], 0.5


def _car(rng: np.random.Generator) -> Prop:
    paint, dark = _plain(_paint(rng, 0.2, 0.85, 0.4), 5.0), _plain(np.full(3, 0.14))
    wheels = [
        solid("ball", (0.66, 0.3, 0.66), (x, y, 0), dark) for x in (-1.3, 1.3) for y in (-0.8, 0.8)
    ]
    shell = solid("box", (4.2, 1.7, 0.62), (0, 0, 0.28), paint)
    glass = solid("box", (2.2, 1.55, 0.48), (-0.2, 0, 0.9), dark)
    return [*wheels, shell, glass, solid("box", (2.1, 1.55, 0.05), (-0.2, 0, 1.38), paint)], 2.2


def build_place(rng: np.random.Generator, radius_m: float) -> Place:
    pieces = [solid("box", (40 * radius_m, 40 * radius_m, 1), (0, 0, -1), _paving(rng))]
    for layer in range(1, rng.integers(1, 6)):  # paths and lawns, each a little above the last
        strip = solid(
            "box", (*rng.uniform((8, 2), (2 * radius_m, 9)), 0.002 * layer), (0, 0, 0), _paving(rng)
        )
        pieces.append(placed(strip, rng.uniform(-0.4, 0.4, 2) * radius_m, rng.uniform(0, np.pi)))
    for bearing in np.linspace(0, 2 * np.pi, 12, endpoint=False):
        wall, glass = _paint(rng, 0.45, 0.85, 0.12), _paint(rng, 0.15, 0.35, 0.15)
        facade = material(wall, glass, Pattern.WINDOWS, rng.uniform(2.6, 3.4))
        size_m = 10, rng.uniform(0.35, 0.6) * radius_m, rng.uniform(4, 16)
        position_m = (radius_m + rng.uniform(5.5, 9)) * np.array([np.cos(bearing), np.sin(bearing)])
        pieces.append(placed(solid("box", size_m, (0, 0, 0), facade), position_m, bearing))
    obstacles = np.empty((0, 3))
    makers = (_tree, _lamp, _bin, _bench, _sign, _car)
    odds = rng.dirichlet([1, 2, 2, 1.5, 1, 0.7])
    for kind in rng.choice(len(makers), int(rng.uniform(0.02, 0.1) * radius_m**2), p=odds):
        solids, reach_m = makers[kind](rng)
        position_m = rng.uniform(-0.7, 0.7, 2) * radius_m
        if (
            np.linalg.norm(obstacles[:, :2] - position_m, axis=1) > obstacles[:, 2] + reach_m
        ).all():
            pieces.append(placed(join(solids), position_m, rng.uniform(0, 2 * np.pi)))
            obstacles = np.vstack([obstacles, [*position_m, reach_m]])
    return Place(join(pieces), obstacles, radius_m)
