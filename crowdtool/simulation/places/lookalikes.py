"""Things that a counter could take for heads: round, dark or skin-coloured, and in numbers."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import Mesh, copies, material, solid, yaw_matrices
from crowdtool.simulation.places import finishes as f
from crowdtool.simulation.places import props
from crowdtool.simulation.places.props import Prop
from crowdtool.simulation.textures import Texture

_FRUITS = np.array(
    [
        (0.1, 0.08, 0.12),  # blackberries
        (0.17, 0.2, 0.35),  # blueberries
        (0.65, 0.1, 0.12),
        (0.9, 0.5, 0.12),
        (0.3, 0.45, 0.15),
        (0.8, 0.62, 0.48),  # eggs, onions and loaves
        (0.3, 0.2, 0.13),  # chestnuts
        (0.1, 0.1, 0.1),
    ]
)


def _balls(rng: Generator, bases_m: np.ndarray, size_m: float) -> Mesh:
    """Of one to three colours."""
    count, palette = len(bases_m), rng.choice(_FRUITS, rng.integers(1, 4))
    if rng.random() < 0.25:
        palette[0] = f.any_colour(rng)
    colours = rng.choice(palette, count) * rng.uniform(0.75, 1.25, (count, 1))
    texture = rng.choice((Texture.PLAIN, Texture.MOTTLED, Texture.FOLIAGE, Texture.PRINT))
    looks = material(rng, colours, texture, 4 * size_m, gloss=rng.random())
    ball = solid("ball", size_m * rng.uniform(0.85, 1.15, 3), (0, 0, 0), np.zeros(10, np.float32))
    turns = yaw_matrices(rng.uniform(0, 7, count))
    return copies(ball, turns, bases_m, rng.uniform(0.8, 1.15, count), looks)


def produce(rng: Generator) -> Prop:
    """A heap of berries, fruit or balls, on a table or on the ground."""
    size_m, count = np.exp(rng.uniform(np.log(0.05), np.log(0.26))), rng.integers(20, 140)
    radius_m, table_m = (
        size_m * np.sqrt(count) * rng.uniform(0.35, 0.7),
        rng.choice((0.05, 0.4, 0.8)),
    )
    out, bearing = np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    piled_m = table_m + rng.uniform(0, 0.6) * radius_m * (1 - out)
    bases_m = np.c_[radius_m * out * np.cos(bearing), radius_m * out * np.sin(bearing), piled_m]
    look = (f.wood(rng), f.paint(rng), material(rng, (0.9, 0.87, 0.8)))[rng.integers(3)]
    width_m = 2 * radius_m + size_m
    table = solid(rng.choice(("box", "cylinder")), (width_m, width_m, table_m), (0, 0, 0), look)
    return Prop([table, _balls(rng, bases_m, size_m)], (width_m / 2,) * 2)


def shelves(rng: Generator) -> Prop:
    """Rows of helmets, pots or melons."""
    length_m, size_m, look = rng.uniform(1, 3), rng.uniform(0.16, 0.28), f.paint(rng)
    levels_m = np.arange(rng.uniform(0.2, 0.8), rng.uniform(1, 2), size_m + 0.14)
    along_m = (
        np.arange(size_m - length_m, length_m - size_m, 2 * size_m * rng.uniform(1.05, 1.8)) / 2
    )
    x, z = (grid.ravel() for grid in np.meshgrid(along_m, levels_m))
    solids = [
        solid("box", (length_m, 0.36, 0.03), (0, 0, level - 0.03), look) for level in levels_m
    ]
    solids += [
        solid("box", (0.04, 0.36, levels_m[-1]), (end * length_m, 0, 0), look)
        for end in (-0.5, 0.5)
    ]
    return Prop([*solids, _balls(rng, np.c_[x, 0 * x, z], size_m)], (length_m / 2, 0.2))


def posts(rng: Generator) -> Prop:
    """Bollards, bins, urns or lamps in a row, each with a round top."""
    count, size_m = rng.integers(1, 7), rng.uniform(0.15, 0.32)
    tall_m, wide_m, look = rng.uniform(0.4, 1.7), rng.uniform(0.05, 0.45), f.paint(rng)
    along_m = rng.uniform(0.5, 1) * (np.arange(count) - (count - 1) / 2)
    taper = rng.uniform(0.5, 1.2)
    solids = [solid("cylinder", (wide_m, wide_m, tall_m), (x, 0, 0), look, taper) for x in along_m]
    tops = _balls(rng, np.c_[along_m, 0 * along_m, 0 * along_m + tall_m - 0.04], size_m)
    return Prop([*solids, tops], (along_m[-1] + 0.25, 0.25))


def strewn(rng: Generator) -> Prop:
    """Balls, stones or pumpkins that lie about."""
    count, reach_m = rng.integers(3, 30), rng.uniform(0.5, 1.4)
    bases_m = rng.uniform(-1, 1, (count, 3)) * (reach_m, reach_m, 0)
    return Prop([_balls(rng, bases_m, rng.uniform(0.12, 0.32))], (reach_m, reach_m))


def lanterns(rng: Generator) -> Prop:
    """Or balloons, on a line over people's heads."""
    along_m = np.arange(-2.5, 2.5, rng.uniform(0.3, 0.8))
    bases_m = np.c_[along_m, 0 * along_m, rng.uniform(2.2, 2.8) + 0.06 * along_m**2]
    return Prop([_balls(rng, bases_m, rng.uniform(0.18, 0.35))], (0.0, 0.0))


LOOKALIKES: tuple[Callable[[Generator], Prop], ...] = (
    *(produce, produce, produce, shelves, posts, posts, strewn, lanterns),
    *(props.balloons, props.bin_, props.heap, props.lamp),
)
