"""Things that stand among people. Many are a person's size, or have parts of a head's size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import (
    Mesh,
    copies,
    from_triangles,
    material,
    rod,
    solid,
    yaw_matrices,
)
from crowdtool.simulation.places import finishes as f

Seat = tuple[float, float, float, float]  # x, y, height, and the direction faced


class Prop(NamedTuple):
    solids: list[Mesh]
    half_m: tuple[float, float]  # of the rectangle of ground that it takes
    seats: Sequence[Seat] = ()


def _foliage(rng: Generator, centres_m: np.ndarray, width_m: float, look: np.ndarray) -> list[Mesh]:
    """Balls, with loose leaves to break up their outline."""
    balls = [
        solid("clump", [width_m] * 3, centre - (0, 0, width_m / 2), look) for centre in centres_m
    ]
    ways = rng.standard_normal((count := 90 * len(centres_m), 3))
    ways *= rng.uniform(0.42, 0.64, (count, 1)) * width_m / np.linalg.norm(ways, axis=1)[:, None]
    leaves = (np.tile(centres_m, (90, 1)) + ways)[:, None] + rng.normal(
        0, 0.07 * width_m, (count, 3, 3)
    )
    return [*balls, from_triangles(np.concatenate([leaves, leaves[:, ::-1]]), None, look)]


def tree(rng: Generator) -> Prop:
    trunk_m, crown_m, bark = rng.uniform(2.6, 4), rng.uniform(1.3, 2.4), f.wood(rng)
    centres_m = rng.uniform((-0.5, -0.5, 0.3), (0.5, 0.5, 1.2), (6, 3)) * crown_m + (0, 0, trunk_m)
    limbs = [rod((0, 0, trunk_m - 0.4), centre, 0.08, bark) for centre in centres_m[:3]]
    trunk = solid("cylinder", (0.36, 0.36, trunk_m), (0, 0, 0), bark, 0.6)
    return Prop([trunk, *limbs, *_foliage(rng, centres_m, crown_m, f.leaves(rng))], (0.2, 0.2))


def bush(rng: Generator) -> Prop:
    width_m, pot_m = rng.uniform(0.5, 2.2), rng.choice((0.02, 0.5))
    centres_m = rng.normal((0, 0, 0.45), 0.13, (3, 3)) * width_m + (0, 0, pot_m)
    pot = solid("cylinder", (0.7 * width_m, 0.7 * width_m, pot_m), (0, 0, 0), f.stone(rng), 1.2)
    return Prop([pot, *_foliage(rng, centres_m, width_m, f.leaves(rng))], (0.6 * width_m,) * 2)


def planter(rng: Generator) -> Prop:
    length_m, width_m = rng.uniform(2, 8), rng.uniform(1.4, 2.4)
    along_m = np.arange(0.6 - length_m / 2, length_m / 2 - 0.4, 0.65)
    centres_m = np.column_stack([along_m, 0 * along_m, rng.normal(0.65, 0.08, len(along_m))])
    wall = solid("box", (length_m, width_m, 0.45), (0, 0, 0), f.stone(rng))
    seats = [(x, s * (width_m / 2 - 0.18), 0.45, s * np.pi / 2) for x in along_m for s in (-1, 1)]
    hedge = _foliage(rng, centres_m, width_m - 0.7, f.leaves(rng))
    return Prop([wall, *hedge], (length_m / 2, width_m / 2), seats)


def lamp(rng: Generator) -> Prop:
    height_m, look, globe_m = rng.uniform(2.8, 6), f.metal(rng), rng.uniform(0.2, 0.4)
    globe = material(rng, (0.95, 0.92, 0.8), glow=0.7)
    solids = [solid("cylinder", (0.18, 0.18, height_m), (0, 0, 0), look, 0.6)]
    for x in ((0,), (-0.4, 0.4), (-0.5, 0, 0.5))[rng.integers(3)]:
        solids.append(rod((0, 0, height_m - 0.4), (x, 0, height_m), 0.04, look))
        solids.append(solid("ball", [globe_m] * 3, (x, 0, height_m), globe))
    if rng.random() < 0.5:
        solids.append(solid("box", (0.6, 0.03, 1.1), (0.4, 0, height_m - 1.6), f.poster(rng, 1)))
    return Prop(solids, (0.1, 0.1))


def bollards(rng: Generator) -> Prop:
    """A row of posts, stone balls or cones."""
    height_m, ball_m = ((0.8, 0.2), (0.02, 0.55), (0.7, 0.03), (1.1, 0.12))[rng.integers(4)]
    look, solids, along_m = f.paint(rng), [], rng.uniform(0.8, 1.6) * np.arange(-2, 3)
    for x in along_m:
        solids.append(solid("cylinder", (0.24, 0.24, height_m), (x, 0, 0), look, 0.4))
        solids.append(solid("ball", [ball_m] * 3, (x, 0, height_m - 0.03), look))
    return Prop(solids, (along_m[-1] + 0.2, 0.15))


def bin_(rng: Generator) -> Prop:
    shape, width_m, height_m = (
        rng.choice(("box", "cylinder")),
        rng.uniform(0.35, 0.7),
        rng.uniform(0.7, 1.2),
    )
    body = solid(shape, (width_m, width_m, height_m), (0, 0, 0), f.paint(rng), 1.1)
    lid = solid(
        "ball", (0.8 * width_m, 0.8 * width_m, 0.25), (0, 0, height_m - 0.12), f.dark(rng, 0.4)
    )
    return Prop([body, lid], (width_m / 2,) * 2)


def heap(rng: Generator) -> Prop:
    """Bags, boxes or a sculpture, piled up to a person's height."""
    solids, level_m = [], 0.0
    for _ in range(rng.integers(2, 8)):
        size_m, look = rng.uniform(0.15, 0.6, 3), (f.fabric, f.paint, f.dark)[rng.integers(3)](rng)
        shape = rng.choice(("box", "ball", "cylinder"))
        solids.append(solid(shape, size_m, (*rng.uniform(-0.22, 0.22, 2), level_m), look))
        level_m += size_m[2] * rng.uniform(0, 0.9)
    return Prop(solids, (0.45, 0.45))


def balloons(rng: Generator) -> Prop:
    """Also lanterns, and the lamps of a signal."""
    height_m, size_m, looks = (
        rng.uniform(2.2, 3),
        rng.uniform(0.18, 0.35),
        [f.paint(rng) for _ in "abc"],
    )
    low_m, high_m = (-0.6, -0.3, height_m), (0.6, 0.3, height_m + 0.7)
    spots_m = rng.uniform(low_m, high_m, (rng.integers(2, 10), 3))
    solids = [solid("ball", [size_m] * 3, at, looks[rng.integers(3)]) for at in spots_m]
    return Prop([*solids, rod((0, 0, 0), (0, 0, height_m), 0.04, f.metal(rng))], (0.1, 0.1))


def bench(rng: Generator) -> Prop:
    look = (f.wood, f.paint, f.stone)[rng.integers(3)](rng)
    solids = [solid("box", (0.08, 0.4, 0.4), (x, 0, 0), f.dark(rng)) for x in (-0.8, 0.8)]
    solids.append(solid("box", (2, 0.45, 0.06), (0, 0, 0.4), look))
    if rng.random() < 0.6:
        solids.append(solid("box", (2, 0.05, 0.32), (0, 0.26, 0.55), look))
    return Prop(solids, (1.0, 0.28), [(x, 0, 0.46, -np.pi / 2) for x in (-0.68, 0, 0.68)])


def parasol(rng: Generator) -> Prop:
    width_m = rng.uniform(1.8, 3)
    canopy = solid("cylinder", (width_m, width_m, 0.45), (0, 0, 2.15), f.fabric(rng), 0.05)
    return Prop([canopy, rod((0, 0, 0), (0, 0, 2.3), 0.04, f.metal(rng))], (0.05, 0.05))


def table(rng: Generator) -> Prop:
    look, legs = f.paint(rng), f.metal(rng)
    solids = [
        solid("cylinder", (0.8, 0.8, 0.04), (0, 0, 0.72), f.paint(rng)),
        rod((0, 0, 0), (0, 0, 0.72), 0.06, legs),
    ]
    bearings = np.arange(count := rng.integers(2, 5)) * 2 * np.pi / count
    spots_m = 0.85 * np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])
    chair = [
        solid("box", (0.42, 0.42, 0.04), (0, 0, 0.42), look),
        solid("box", (0.04, 0.4, 0.3), (0.24, 0, 0.58), look),
    ]
    chair += [rod((0.2, y, 0), (0.24, y, 0.6), 0.025, legs) for y in (-0.19, 0.19)]
    chair += [rod((-0.2, y, 0), (-0.18, y, 0.42), 0.025, legs) for y in (-0.19, 0.19)]
    solids += [copies(part, yaw_matrices(bearings), spots_m) for part in chair]
    seats = [(x, y, 0.46, bearing + np.pi) for (x, y, _), bearing in zip(spots_m, bearings)]
    return Prop(solids + (parasol(rng).solids if rng.random() < 0.3 else []), (1.1, 1.1), seats)


def sign(rng: Generator) -> Prop:
    width_m, height_m, lift_m = (
        rng.uniform(0.4, 1.4),
        rng.uniform(0.5, 1.8),
        rng.choice((0.1, 0.9, 2.1)),
    )
    board = solid(
        "box", (width_m, 0.08, height_m), (0, 0, lift_m), f.poster(rng, rng.uniform(0.8, 2))
    )
    return Prop([board, rod((0, 0, 0), (0, 0, lift_m), 0.07, f.metal(rng))], (width_m / 2, 0.1))


def tripod(rng: Generator) -> Prop:
    top_m, look = (0, 0, rng.uniform(1.1, 1.9)), f.metal(rng)
    legs = [rod((0.45 * np.cos(a), 0.45 * np.sin(a), 0), top_m, 0.03, look) for a in (0, 2.1, 4.2)]
    return Prop([*legs, solid("box", rng.uniform(0.12, 0.4, 3), top_m, f.dark(rng))], (0.4, 0.4))


def railing(rng: Generator, length_m: float | None = None) -> Prop:
    length_m, look, height_m = length_m or rng.uniform(2, 8), f.metal(rng), rng.uniform(0.9, 1.3)
    along_m = np.arange(-length_m / 2, length_m / 2, rng.choice((0.16, 0.5, 1.2)))
    post = solid("box", (0.035, 0.035, height_m), (0, 0, 0), look)
    solids = [copies(post, yaw_matrices(0 * along_m), np.outer(along_m, (1, 0, 0)))]
    levels_m = np.linspace(height_m, 0.15, rng.integers(2, 6))
    solids += [solid("box", (length_m, 0.05, 0.04), (0, 0, z), look) for z in levels_m]
    if rng.random() < 0.3:
        solids.append(solid("box", (length_m, 0.06, 0.7), (0, 0, 0.2), f.poster(rng, 2)))
    return Prop(solids, (length_m / 2, 0.05))


def column(rng: Generator) -> Prop:
    width_m, look = (
        rng.uniform(0.4, 1.3),
        (f.stone(rng), f.poster(rng, 2), f.goods(rng))[rng.integers(3)],
    )
    shaft = solid(
        rng.choice(("box", "cylinder")), (width_m, width_m, rng.uniform(3, 9)), (0, 0, 0), look
    )
    return Prop([shaft], (width_m / 2,) * 2)


def stall(rng: Generator) -> Prop:
    length_m, poles = rng.uniform(2, 4), f.metal(rng)
    solids = [
        solid(
            "box",
            (length_m, 1.6, rng.choice((0.9, 2.1))),
            (0, 0, 0),
            f.goods(rng, rng.choice((0, 0.4))),
        )
    ]
    solids += [
        rod((x, y, 0), (x, y, 2.2), 0.05, poles)
        for x in (-length_m / 2, length_m / 2)
        for y in (-0.8, 0.8)
    ]
    solids.append(solid("box", (length_m + 0.6, 2.4, 0.5), (0, 0, 2.2), f.fabric(rng), (0.7, 0.05)))
    wares, size_m = f.paint(rng), rng.uniform(0.12, 0.28)
    solids += [
        solid("ball", [size_m] * 3, (x * length_m, y, 0.88), wares)
        for x, y in rng.uniform(-0.45, 0.45, (12, 2))
    ]
    return Prop(solids, (length_m / 2, 0.85))


def _wheels(rng: Generator, along_m: float, across_m: float, size_m: float) -> list[Mesh]:
    tyre, hub, z = f.dark(rng), f.metal(rng), size_m / 2
    return [
        rod((x, -across_m - out_m, z), (x, across_m + out_m, z), share * size_m, look, "cylinder")
        for x in (-along_m, along_m)
        for share, out_m, look in ((1, 0, tyre), (0.6, 0.01, hub))
    ]


def car(rng: Generator) -> Prop:
    look, length_m, cabin_m = f.paint(rng, 1.0), rng.uniform(3.7, 4.8), rng.uniform(2.4, 3.2)
    solids = [
        solid("box", (length_m, 1.76, 0.4), (0, 0, 0.22), look),
        solid("box", (length_m, 1.76, 0.28), (0, 0, 0.62), look, (0.92, 0.94)),
        solid("box", (cabin_m, 1.62, 0.5), (-0.25, 0, 0.9), f.glass(rng), (0.6, 0.8)),
        solid("box", (0.14, 1.65, 0.5), (-0.25, 0, 0.9), look, (1, 0.8)),
        solid("box", (0.62 * cabin_m, 1.33, 0.06), (-0.25, 0, 1.39), look, 0.9),
    ]
    for x, colour in ((1, (0.9, 0.9, 0.85)), (-1, (0.6, 0.06, 0.05))):
        light = material(rng, colour, glow=0.4)
        solids += [
            solid("ball", (0.2, 0.4, 0.18), (x * (length_m / 2 - 0.05), y, 0.58), light)
            for y in (-0.6, 0.6)
        ]
    return Prop(solids + _wheels(rng, 0.31 * length_m, 0.9, 0.64), (length_m / 2, 0.9))


def bus(rng: Generator, length_m: float | None = None) -> Prop:
    """Also a van, a tram or a railway carriage."""
    length_m, look = length_m or rng.uniform(4.5, 11), f.paint(rng, 0.8)
    solids = [
        solid(
            "box",
            (length_m, 2.3, 1.1),
            (0, 0, 0.3),
            f.poster(rng, 4) if rng.random() < 0.4 else look,
        ),
        solid("box", (length_m - 0.1, 2.22, 0.9), (0, 0, 1.4), f.glass(rng)),
        solid("box", (length_m, 2.3, 0.35), (0, 0, 2.3), f.paint(rng), (0.97, 0.8)),
    ]
    pillars_m = np.linspace(0.07 - length_m / 2, length_m / 2 - 0.07, int(length_m / 1.2))
    solids += [solid("box", (0.14, 2.3, 0.9), (x, 0, 1.4), look) for x in pillars_m]
    return Prop(solids + _wheels(rng, 0.33 * length_m, 1.17, 0.85), (length_m / 2, 1.2))


def cycle(rng: Generator) -> Prop:
    """A bicycle, a scooter or a pram."""
    look, thick_m, black = f.paint(rng, 0.7), rng.choice((0.04, 0.25)), f.dark(rng)
    frame = [
        ((-0.5, 0, 0.3), (-0.2, 0, 0.85)),
        ((-0.2, 0, 0.4), (0.4, 0, 0.8)),
        ((0.5, 0, 0.3), (0.35, 0, 1.0)),
    ]
    solids = [rod(start, end, thick_m, look) for start, end in frame]
    solids += [
        rod((0.35, -0.28, 1.02), (0.35, 0.28, 1.02), 0.04, black),
        solid("ball", (0.5, 0.25, 0.15), (-0.25, 0, 0.85), black),
    ]
    if rng.random() < 0.5:
        solids.append(solid("ball", rng.uniform(0.25, 0.5, 3), (-0.55, 0, 0.7), f.fabric(rng)))
    return Prop(solids + _wheels(rng, 0.52, thick_m / 2, 0.58), (0.85, 0.28))


def litter(rng: Generator) -> Prop:
    """Drain covers, stains and rubbish, which people walk over."""
    cover = solid(
        rng.choice(("box", "cylinder")),
        (*[rng.uniform(0.3, 0.9)] * 2, 0.02),
        (0, 0, 0),
        f.ground(rng, "bricks"),
    )
    scraps = [
        solid("box", (*rng.uniform(0.04, 0.25, 2), 0.03), (*at, 0), f.paint(rng))
        for at in rng.normal(0, 1.5, (5, 2))
    ]
    return Prop([cover, *scraps], (0.0, 0.0))


PROPS: dict[str, Callable[[Generator], Prop]] = {
    maker.__name__.rstrip("_"): maker
    for maker in (
        *(tree, bush, planter, lamp, bollards, bin_, heap, balloons, bench, parasol, table, sign),
        *(tripod, railing, column, stall, car, bus, cycle, litter),
    )
}
