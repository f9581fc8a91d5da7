"""The bank of generated textures that every material draws on.

A texel holds an RGB gain (128 is 1) and the share of a material's second colour.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

SIDE, VARIANTS = 256, 12
MIP_STARTS = np.cumsum([0] + [(SIDE >> level) ** 2 for level in range(8)])  # down to one texel
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) / SIDE
Layers = tuple[np.ndarray | float, np.ndarray | float]  # gain and share


class Texture(IntEnum):
    PLAIN = 0
    MOTTLED = 1
    FOLDS = 2
    STRANDS = 3
    STRIPES = 4
    CHECKS = 5
    PRINT = 6
    TILES = 7
    BRICKS = 8
    FOLIAGE = 9
    WINDOWS = 10
    POSTER = 11
    GOODS = 12


def _noise(rng: Generator, roughness: float, stretch: float = 1.0) -> np.ndarray:
    """Seamless, with deviation 1. A `roughness` of 0 is white noise, and 2 is cloud."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE))
    spectrum = np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) / (frequency + 0.01) ** roughness
    field = np.fft.irfft2(spectrum)
    return (field - field.mean()) / field.std()


def _colours(rng: Generator, count: int, tint: float) -> np.ndarray:
    return 2 * rng.random((count, 1)) ** 1.2 * (1 + tint * rng.uniform(-1, 0.6, (count, 3)))


def _heap(
    rng: Generator, colours: np.ndarray, px: tuple[int, int], round_share: float
) -> np.ndarray:
    """Overlapping ellipses and boxes of every size, as natural clutter has."""
    canvas = np.full((SIDE, SIDE, 3), 0.25 * colours.mean(0), np.float32)
    sizes = np.minimum(px[0] / rng.random(len(colours)) ** 0.6, px[1])
    for colour, size, (x, y, a, b, kind) in zip(
        colours.tolist(), sizes, rng.random((len(sizes), 5))
    ):
        centre, half = (
            (int(x * SIDE), int(y * SIDE)),
            (int(size * (0.3 + a)), int(size * (0.3 + b))),
        )
        if kind < round_share:
            cv2.ellipse(canvas, centre, half, 1e4 * kind, 0, 360, colour, -1)
        else:
            cv2.rectangle(canvas, (*centre, 2 * half[0], 2 * half[1]), colour, -1)
    return canvas


def _slabs(rng: Generator, across: int, down: int, stagger: float) -> Layers:
    rows = (_Y * down).astype(int)
    along = _X * across + stagger * (rows % 2)
    joint = np.minimum(along % 1 / across, _Y * down % 1 / down) < rng.uniform(0.003, 0.009)
    share = rng.random((down, across))[rows, along.astype(int) % across] ** rng.uniform(1, 4)
    grain = 1 + rng.uniform(0.02, 0.08) * _noise(rng, rng.uniform(0.2, 1.2))
    return grain * np.where(joint, rng.choice((0.45, 0.6, 0.75, 1.25)), 1), share


def _windows(rng: Generator) -> Layers:
    count, (width, height) = int(rng.choice((2, 4, 4))), rng.uniform(0.2, 0.48, 2)
    x, y = abs(_X * count % 1 - 0.5), abs(_Y * count % 1 - 0.5)
    glass = (x < width) & (y < height) & (_X * count * rng.integers(1, 5) % 1 > 0.08)
    inside = 0.5 + _heap(rng, _colours(rng, 200, 0.3), (5, 40), 0.1)
    wall = np.where((x < width + 0.04) & (y < height + 0.04), rng.uniform(0.6, 1.4), 1)
    return np.where(
        glass[..., None], inside, (wall + 0.03 * _noise(rng, 1))[..., None]
    ), 1.0 * glass


def _poster(rng: Generator) -> Layers:
    canvas = (
        (_heap(rng, _colours(rng, 60, 0.9), (12, 120), 0.4) * 127).clip(0, 255).astype(np.uint8)
    )
    for top in range(0, SIDE, height := int(rng.choice((32, 42, 64, 85)))):
        paper, ink = (_colours(rng, 2, 0.9) * 127).tolist()
        if rng.random() < 0.6:
            cv2.rectangle(canvas, (0, top, SIDE, height), paper, -1)
        text = "".join(map(chr, rng.integers(48, 123, 14)))
        at = int(rng.integers(30)), top + int(0.8 * height)
        cv2.putText(canvas, text, at, cv2.FONT_HERSHEY_DUPLEX, height / 36, ink, height // 14)
    return canvas / 127.5, 0.0


def _goods(rng: Generator) -> Layers:
    colours = _colours(rng, 1200, rng.uniform(0.2, 1))
    heap = _heap(rng, colours, (int(rng.integers(2, 6)), 40), rng.random() ** 2)
    shelves = (_Y * rng.integers(1, 7) % 1 < 0.1) | (_X * rng.integers(1, 4) % 1 < 0.04)
    return np.where(shelves[..., None], rng.uniform(0.1, 1.8), heap), 0.0


def _foliage(rng: Generator) -> Layers:
    leaves = _heap(rng, 0.25 + _colours(rng, 2500, 0.2), (2, 8), 1.0)
    return leaves * (0.95 + 0.22 * _noise(rng, 1.8))[..., None], 0.3 + 0.3 * _noise(rng, 1.2)


_PAINTERS: dict[Texture, Callable[[Generator], Layers]] = {
    Texture.PLAIN: lambda rng: (1 + 0.025 * _noise(rng, 0.7), 0.0),
    Texture.MOTTLED: lambda rng: (
        1 + rng.uniform(0.02, 0.1) * _noise(rng, 0.4),
        0.5 + 0.22 * _noise(rng, rng.uniform(1, 1.8)),
    ),
    Texture.FOLDS: lambda rng: (1.14 - 0.18 * abs(_noise(rng, 2.6, rng.uniform(0.4, 3))), 0.0),
    Texture.STRANDS: lambda rng: (1 + 0.12 * _noise(rng, 1, 10), 0.4 + 0.25 * _noise(rng, 1.5, 6)),
    Texture.STRIPES: lambda rng: (
        1.0,
        1.0 * ((_Y, _Y, _X)[rng.integers(3)] * 4 % 1 < rng.uniform(0.2, 0.6)),
    ),
    Texture.CHECKS: lambda rng: (
        1.0,
        0.5 * (_X * 4 % 1 < 0.4) + 0.5 * (rng.uniform(0.2, 0.6) > _Y * 4 % 1),
    ),
    Texture.PRINT: lambda rng: (
        1 + rng.uniform(0, 0.6) * (_heap(rng, _colours(rng, 300, 0.8), (6, 30), 1) - 0.9),
        1.0 * (_noise(rng, rng.uniform(1.8, 3)) > rng.uniform(0, 1)),
    ),
    Texture.TILES: lambda rng: _slabs(rng, int(rng.choice((2, 4, 4))), 4, rng.choice((0, 0, 0.5))),
    Texture.BRICKS: lambda rng: _slabs(rng, int(rng.choice((1, 6, 8))), 16, 0.5),
    Texture.FOLIAGE: _foliage,
    Texture.WINDOWS: _windows,
    Texture.POSTER: _poster,
    Texture.GOODS: _goods,
}


@cache
def bank() -> np.ndarray:
    """(texture * VARIANTS + variant, texel, 4) of uint8, each with its mip levels in a row."""
    chains = []
    for index in range(len(Texture) * VARIANTS):
        gain, share = _PAINTERS[Texture(index // VARIANTS)](np.random.default_rng(index))
        texels = np.empty((SIDE, SIDE, 4), np.float32)
        texels[..., :3], texels[..., 3] = np.atleast_3d(gain) / 2, share
        levels = [(255 * texels.clip(0, 1)).round().astype(np.uint8)]
        while (side := len(levels[-1]) // 2) > 0:
            levels.append(cv2.resize(levels[-1], (side, side), interpolation=cv2.INTER_AREA))
        chains.append(np.concatenate([level.reshape(-1, 4) for level in levels]))
    return np.stack(chains)
