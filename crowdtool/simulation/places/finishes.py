"""Materials that scenery is made of."""

import colorsys
from typing import Any

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import material
from crowdtool.simulation.textures import Texture

_GREY = (0.5, 0.5, 0.5)  # under it, a texture shows its own colours


def stone_colour(rng: Generator, low: float = 0.3, high: float = 0.8) -> np.ndarray:
    warmth = rng.choice((-0.08, 0.03, 0.1, 0.2, 0.4)) * rng.uniform(0.5, 1.2)
    return rng.uniform(low, high) * (1 - warmth * np.array([0, rng.uniform(0.4, 1), 1]))


def any_colour(rng: Generator) -> np.ndarray:
    if rng.random() < 0.5:
        return stone_colour(rng, 0.07, 0.9)
    return np.array(colorsys.hsv_to_rgb(*rng.uniform((0, 0.3, 0.25), (1, 0.95, 0.9))))


def paint(rng: Generator, gloss: float = 0.4) -> np.ndarray:
    return material(rng, any_colour(rng), gloss=gloss)


def metal(rng: Generator) -> np.ndarray:
    return material(rng, np.full(3, rng.uniform(0.1, 0.75)), gloss=0.6)


def dark(rng: Generator, gloss: float = 0.1) -> np.ndarray:
    return material(rng, np.full(3, rng.uniform(0.05, 0.16)), gloss=gloss)


def glass(rng: Generator) -> np.ndarray:
    return material(
        rng, np.array([0.9, 1, 1.1]) * rng.uniform(0.1, 0.22), Texture.GOODS, 6, gloss=1
    )


def wood(rng: Generator) -> np.ndarray:
    return material(rng, np.array([0.55, 0.4, 0.27]) * rng.uniform(0.5, 1.3), Texture.STRANDS)


def stone(rng: Generator) -> np.ndarray:
    texture = rng.choice((Texture.MOTTLED, Texture.TILES, Texture.BRICKS, Texture.PLAIN))
    return material(rng, stone_colour(rng, 0.25, 0.9), texture, rng.uniform(1.2, 4))


def fabric(rng: Generator) -> np.ndarray:
    texture = rng.choice((Texture.FOLDS, Texture.FOLDS, Texture.STRIPES, Texture.PRINT))
    return material(rng, any_colour(rng), texture, rng.uniform(0.5, 2.5), any_colour(rng))


def leaves(rng: Generator) -> np.ndarray:
    green = rng.uniform((0.14, 0.26, 0.08), (0.34, 0.42, 0.2)) * rng.uniform(0.6, 1.3)
    second = any_colour(rng) if rng.random() < 0.25 else 0.6 * green  # blossom or autumn
    return material(rng, green, Texture.FOLIAGE, rng.uniform(0.8, 3), second, 0.15)


def poster(rng: Generator, period_m: float) -> np.ndarray:
    return material(rng, _GREY, Texture.POSTER, period_m, gloss=0.3, glow=rng.choice((0, 0, 0.6)))


def goods(rng: Generator, glow: float = 0.0) -> np.ndarray:
    tint = stone_colour(rng, 0.25, 0.55)
    return material(rng, tint, Texture.GOODS, rng.uniform(1.5, 6), gloss=0.3, glow=glow)


def facade(rng: Generator) -> np.ndarray:
    wall, panes = stone_colour(rng, 0.35, 0.9), rng.uniform(0.1, 0.3) * np.array([0.9, 1, 1.15])
    return material(rng, wall, Texture.WINDOWS, rng.uniform(5, 12), panes, 0.2, 0.08)


def ground(rng: Generator, kind: str) -> np.ndarray:
    """ "tiles", "bricks", "polished", "concrete", "asphalt", "grass", "sand" or "water"."""
    colour, shade = stone_colour(rng, 0.3, 0.75), rng.uniform(0.8, 1.15)
    second = colour * rng.uniform(0.6, 1) if rng.random() < 0.75 else stone_colour(rng)
    natural: dict[str, tuple[tuple[float, ...], Any, float]] = {
        "asphalt": ((0.36, 0.36, 0.38), Texture.MOTTLED, 0.15),
        "grass": ((0.36, 0.45, 0.2), rng.choice((Texture.MOTTLED, Texture.FOLIAGE)), 0.0),
        "sand": ((0.76, 0.68, 0.54), Texture.MOTTLED, 0.0),
        "water": ((0.25, 0.33, 0.36), Texture.STRANDS, 1.0),
    }
    if kind in natural:
        rgb, texture, gloss = natural[kind]
        period_m = rng.uniform(0.7, 2) if texture == Texture.FOLIAGE else rng.uniform(2, 9)
        return material(rng, shade * rng.normal(rgb, 0.015), texture, period_m, gloss=gloss)
    texture = {"bricks": Texture.BRICKS, "concrete": Texture.MOTTLED}.get(kind, Texture.TILES)
    gloss = rng.uniform(0.5, 1) if kind == "polished" else 0.7 * rng.random() ** 2
    return material(rng, colour, texture, rng.uniform(1.4, 4.5), second, gloss)
