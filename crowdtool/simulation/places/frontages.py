"""What lines the open ground. A unit is `UNIT_M` long on x, faces -y, and extends behind y = 0."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import Mesh, copies, join, solid, yaw_matrices
from crowdtool.simulation.places import finishes as f
from crowdtool.simulation.places import props

UNIT_M = 8.0


def _behind(solids: list[Mesh], x_m: float, y_m: float) -> Mesh:
    return copies(join(solids), yaw_matrices(np.zeros(1)), np.array([[x_m, y_m, 0]]))


def offices(rng: Generator) -> list[Mesh]:
    depth_m, look = rng.uniform(0, 1.5), f.facade(rng)
    block = solid("box", (UNIT_M, 10, rng.uniform(6, 25)), (0, 5 + depth_m, -3), look)
    return [block, solid("box", (UNIT_M, 0.3, rng.uniform(3.3, 4)), (0, depth_m, -3), f.stone(rng))]


def shops(rng: Generator) -> list[Mesh]:
    height_m, wall = rng.uniform(2.6, 4), f.stone(rng)
    solids = [
        solid("box", (UNIT_M, 10, rng.uniform(3, 14)), (0, 5, height_m), f.facade(rng)),
        solid("box", (UNIT_M, 1, height_m), (0, 1.2, 0), f.goods(rng, rng.uniform(0, 0.7))),
        solid(
            "box",
            (rng.uniform(3, 8), 0.2, rng.uniform(0.6, 2)),
            (0, -0.1, height_m),
            f.poster(rng, rng.uniform(2, 6)),
        ),
    ]
    for x in np.linspace(-3.7, 3.7, rng.integers(2, 6)):
        solids.append(solid("box", (0.6, 0.8, height_m), (x, 0.4, 0), wall))
    if rng.random() < 0.4:
        solids.append(solid("box", (7, 2.6, 0.5), (0, 0, height_m - 0.4), f.fabric(rng), (1, 0.05)))
    return solids


def houses(rng: Generator) -> list[Mesh]:
    height_m, depth_m = rng.uniform(3, 7), rng.uniform(5, 14)
    return [
        solid("box", (6.5, 7, height_m), (0, depth_m, 0), f.facade(rng)),
        solid("box", (7.2, 7.8, 2.2), (0, depth_m, height_m), f.ground(rng, "bricks"), (0.8, 0.02)),
        _behind(props.tree(rng).solids, 3.8, 3),
        *wall(rng, 1.0),
    ]


def trees(rng: Generator) -> list[Mesh]:
    near = [_behind(props.bush(rng).solids, x, 1.3) for x in rng.uniform(-4, 4, 3)]
    return near + [
        _behind(props.tree(rng).solids, *at) for at in rng.uniform((-4, 2), (4, 9), (2, 2))
    ]


def wall(rng: Generator, height_m: float | None = None) -> list[Mesh]:
    height_m = height_m or rng.choice((1.1, 2.5, 5))
    solids = [solid("box", (UNIT_M, 0.4, height_m), (0, 0.2, 0), f.stone(rng))]
    for x in rng.uniform(-3, 3, rng.integers(3)):
        look = (f.poster(rng, 2), f.glass(rng), f.paint(rng))[rng.integers(3)]
        solids.append(
            solid("box", (rng.uniform(0.8, 2), 0.1, min(2.1, 0.8 * height_m)), (x, 0, 0.1), look)
        )
    return solids


FRONTAGES: dict[str, Callable[[Generator], list[Mesh]]] = {
    "offices": offices,
    "shops": shops,
    "houses": houses,
    "trees": trees,
    "wall": wall,
    "railing": lambda rng: props.railing(rng, UNIT_M).solids,
    "train": lambda rng: [_behind(props.bus(rng, UNIT_M - 0.3).solids, 0, 1.5)],
    "stalls": lambda rng: [_behind(props.stall(rng).solids, x, 1.2) for x in (-2, 2)],
}
