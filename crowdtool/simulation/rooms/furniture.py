"""Chairs, desks and what people leave on them. A seat is at the origin, and faces along x."""

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import Mesh, copies, join, material, solid, yaw_matrices
from crowdtool.simulation.places import finishes as f
from crowdtool.simulation.textures import Texture

SEAT_M, DESK_M = 0.45, 0.74  # heights
DESK_FROM_M, DESK_TO_M = 0.26, 0.66  # ahead of the seat


def veneer(rng: Generator) -> np.ndarray:
    """Wood from walnut to beech."""
    colour = np.array([1, rng.uniform(0.45, 0.8), 0]) * rng.uniform(0.22, 0.75)
    colour[2] = colour[1] * rng.uniform(0.3, 0.75)
    return material(rng, colour, Texture.STRANDS, rng.uniform(0.5, 2), gloss=rng.uniform(0.2, 1))


def pale(rng: Generator, glow: float = 0.0) -> np.ndarray:
    tint = rng.uniform(0.6, 0.9) * rng.normal(1, 0.025, 3)
    return material(rng, tint, gloss=rng.uniform(0.1, 0.6), glow=glow)


def chair(rng: Generator, look: np.ndarray, high: bool) -> Mesh:
    """Its back is square, slatted or rounded, and a `high` one may have a headrest."""
    top_m, width_m = rng.uniform(0.8, 1.02) + 0.1 * high, rng.uniform(0.4, 0.52)
    frame, style, deep_m = f.metal(rng), rng.choice((0, 0, 1, 2, 2)), 0.1 if high else 0.04
    solids = [solid("box", (0.42, width_m, 0.05), (0.02, 0, SEAT_M - 0.05), look)]
    solids += [
        solid("box", (0.03, 0.03, tall_m), (x, y * width_m, 0), frame)
        for x, tall_m in ((0.18, 0.4), (-0.21, top_m - 0.15))
        for y in (-0.45, 0.45)
    ]
    if style == 0:
        solids += [
            solid("box", (0.03, 0.045, top_m - 0.55), (-0.21, y * width_m, SEAT_M), look)
            for y in np.linspace(-0.44, 0.44, 6)
        ]
        solids.append(solid("ball", (0.07, 1.1 * width_m, 0.16), (-0.21, 0, top_m - 0.16), look))
        if rng.random() < 0.5:
            size_m = (0.015, width_m, top_m - 0.55)
            solids.append(solid("box", size_m, (-0.23, 0, SEAT_M), material(rng, 0.5 * look[:3])))
    elif style == 1:
        solids.append(solid("ball", (2 * deep_m, width_m, 0.42), (-0.22, 0, top_m - 0.42), look))
    else:
        tall_m, taper = rng.uniform(0.2, 0.5), (1, rng.uniform(0.7, 1))
        size_m, base_m = (deep_m, width_m, tall_m), (-0.22, 0, top_m - tall_m - 0.04)
        solids.append(solid("box", size_m, base_m, look, taper))
        solids.append(
            solid("ball", (deep_m, taper[1] * width_m, 0.1), (-0.22, 0, top_m - 0.1), look)
        )
    if rng.random() < 0.35:  # varnish that catches the lamps
        glint = pale(rng, rng.uniform(0, 0.6))
        for y, tall_m in rng.uniform((-0.3, 0.02), (0.3, 0.12), (rng.integers(2, 6), 2)):
            base_m = (-0.215, y * width_m, top_m - 0.04 - tall_m)
            solids.append(solid("box", (0.08, 0.015, tall_m), base_m, glint))
    if rng.random() < 0.4:  # armrests
        solids += [
            solid("box", (0.4, 0.045, 0.03), (0, y * width_m, 0.64), look) for y in (-0.52, 0.52)
        ]
    if high and rng.random() < 0.2:
        solids.append(solid("ball", (0.12, 0.26, 0.18), (-0.22, 0, top_m - 0.05), f.dark(rng)))
    return join(solids)


def desk(rng: Generator, look: np.ndarray, width_m: float, panelled: bool) -> Mesh:
    """One person's part of a desk or a table."""
    deep_m, legs = (DESK_TO_M - DESK_FROM_M) * rng.uniform(0.75, 1.1), f.metal(rng)
    middle_m = DESK_TO_M - deep_m / 2
    solids = [solid("box", (deep_m, width_m, 0.04), (middle_m, 0, DESK_M - 0.04), look)]
    solids.append(solid("box", (0.05, 0.04, DESK_M - 0.04), (middle_m, 0.45 * width_m, 0), legs))
    if panelled:
        tall_m = rng.uniform(0.25, 0.65)
        base_m = (DESK_TO_M - 0.02, 0, DESK_M - tall_m - 0.02)
        solids.append(solid("box", (0.03, width_m, tall_m), base_m, look))
    return join(solids)


def screen(rng: Generator, width_m: float, lift_m: float) -> Mesh:
    case, tall_m, base_m = f.dark(rng, 0.4), 0.65 * width_m, np.array([0.56, 0, DESK_M + lift_m])
    shown = f.poster(rng, 0.8) if rng.random() < 0.5 else f.glass(rng)
    return join(
        [
            solid("box", (0.03, width_m, tall_m), base_m, case),
            solid(
                "box",
                (0.03, 0.9 * width_m, 0.85 * tall_m),
                np.add(base_m, (-0.005, 0, 0.02)),
                shown,
            ),
            solid("box", (0.04, 0.06, lift_m + 0.01), (0.58, 0, DESK_M), case),
            solid("box", (0.2, 0.8 * width_m, 0.02), (0.42, 0, DESK_M), case),
        ]
    )


def at_seats(mesh: Mesh, seats: np.ndarray) -> Mesh:
    """A copy at each of (S, 4) seats: x, y, the floor's height and the direction faced."""
    return copies(mesh, yaw_matrices(seats[:, 3]), seats[:, :3])


# Shape, size, base, the odds at a taken seat and at an empty one, and the share that are dark.
_ON_DESKS = (
    ("box", (0.22, 0.34, 0.015), (0.43, 0, DESK_M), 0.9, 0.15, 0.0),  # paper
    ("box", (0.2, 0.26, 0.08), (0.5, 0.15, DESK_M), 0.4, 0.1, 0.2),  # books
    ("cylinder", (0.07, 0.07, 0.21), (0.56, -0.2, DESK_M), 0.5, 0.08, 0.2),  # a bottle
    ("ball", (0.28, 0.38, 0.24), (0.46, 0.1, DESK_M - 0.04), 0.15, 0.25, 0.65),  # a bag
    ("clump", (0.36, 0.5, 0.18), (0.45, 0, DESK_M - 0.05), 0.04, 0.1, 0.6),  # a coat
)
_ON_CHAIRS = (
    ("ball", (0.26, 0.34, 0.5), (-0.05, 0, SEAT_M - 0.03), 0.0, 0.25, 0.65),  # a backpack
    ("ball", (0.17, 0.48, 0.56), (-0.24, 0, SEAT_M), 0.2, 0.08, 0.6),  # a coat over the back
)


def belongings(seats: np.ndarray, taken: np.ndarray, desks: bool, rng: Generator) -> list[Mesh]:
    """Things at (S, 4) seats, as `at_seats` has them, more of them where someone sits."""
    pieces, untidy = [], rng.random() ** 3
    for shape, size_m, base_m, used, unused, dark in _ON_CHAIRS + desks * _ON_DESKS:
        own = seats[rng.random(len(seats)) < np.where(taken, used, unused * untidy)]
        count = len(own)
        colours = rng.uniform(0.3, 0.95, (count, 1)) * rng.uniform(0.4, 1, (count, 3))
        colours[rng.random(count) < dark] = rng.uniform(0.07, 0.18)
        looks = material(rng, colours if dark else 0.85 + 0.1 * colours, Texture.FOLDS, 0.6)
        turns = yaw_matrices(own[:, 3])
        spots_m = own[:, :3] + turns @ base_m + rng.normal(0, (0.03, 0.03, 0), (count, 3))
        turns = yaw_matrices(own[:, 3] + rng.normal(0, 0.25, count))
        thing = solid(shape, size_m, (0, 0, 0), np.zeros(10, np.float32))
        pieces.append(copies(thing, turns, spots_m, rng.uniform(0.7, 1.15, count), looks))
    if desks and rng.random() < 0.3:
        laptops = taken & (rng.random(len(seats)) < rng.random())
        pieces.append(at_seats(screen(rng, 0.33, 0.0), seats[laptops]))
    return pieces
