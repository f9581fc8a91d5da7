"""What can come between a camera and its crowd: bad light, smoke, covers and faults of its own.

Each condition maps an RGB picture of floats, from 0 to 255, to another. Its `severity` runs from
0, which is slight, to 1. The same `rng` state gives the same smoke, drops or cover on every frame.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from crowdtool.simulation.textures import SIDE, bank


def _floats(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, np.float32)


def _between(slight: float, worst: float, severity: float) -> float:
    return slight * (worst / slight) ** severity


def _clouds(image: np.ndarray, across: float, rng: Generator, depth: int = 1) -> np.ndarray:
    """(H, W, depth) smooth noise with a deviation of about 1, and `across` blobs in its width."""
    height, width = image.shape[:2]
    coarse = rng.standard_normal((int(across * height / width) + 2, int(across) + 2, depth))
    return np.atleast_3d(cv2.resize(_floats(coarse), (width, height), None, 0, 0, cv2.INTER_CUBIC))


def _distance(image: np.ndarray, rng: Generator) -> np.ndarray:
    """(H, W, 1) from a spot in the middle half of the picture, in widths."""
    height, width = image.shape[:2]
    y, x = rng.uniform(0.25, 0.75, 2) * (height, width)
    rows, cols = np.ogrid[:height, :width]
    return _floats(np.hypot(rows - y, cols - x) / width)[..., None]


def _mixed(image: np.ndarray, other: np.ndarray | float, share: np.ndarray | float) -> np.ndarray:
    return image + share * (_floats(other) - image)


def _dusk(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    return image * _floats(_between(0.7, 0.4, severity) * np.exp(rng.normal(0, 0.1, 3)))


def _fog(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    farther = np.linspace(1.25, 0.75, len(image), dtype=np.float32)[:, None, None]
    return _mixed(image, rng.uniform(150, 220), 1 - _between(0.8, 0.5, severity) ** farther)


def _infrared(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    """Grey, with dyes that are pale in it, under the camera's own lamp."""
    grey = 255 * (image @ _floats([0.6, 0.3, 0.1]) / 255) ** (1 - 0.3 * severity)
    return (grey[..., None] * (1.1 - 1.2 * severity * _distance(image, rng) ** 2)).repeat(3, 2)


def _darkness(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    return image * _between(0.3, 0.01, severity)


def _emergency_light(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    """A pool of red, green or dim white light."""
    colour = _floats([(1, 0.12, 0.08), (0.15, 1, 0.3), (0.7, 0.7, 0.6)][rng.integers(3)])
    pool = 1 / (1 + (_distance(image, rng) / rng.uniform(0.1, 0.6)) ** 2)
    return image * colour * pool * _between(0.9, 0.12, severity)


def _smoke(image: np.ndarray, severity: float, rng: Generator, reach: float = np.inf) -> np.ndarray:
    billows = 0.3 * _clouds(image, 4, rng) + 0.15 * _clouds(image, 14, rng)
    depth = _between(0.9, 4, severity) * np.exp(billows - (_distance(image, rng) / reach) ** 2)
    scattered = _mixed(image, cv2.GaussianBlur(image, (0, 0), 2), 1 - np.exp(-depth / 2))
    return _mixed(scattered, rng.uniform(30, 220) * (1 + 0.2 * billows), 1 - np.exp(-depth))


def _plume(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    return _smoke(image, 0.4 + severity, rng, rng.uniform(0.1, 0.3))


def _glare(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    flare = 400 / (1 + (_distance(image, rng) / _between(0.08, 0.4, severity)) ** 2)
    return rng.uniform(0.5, 1) * image + flare * _floats([1, rng.uniform(0.9, 1), 0.85])


def _drops(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    """Each drop on the glass shows a blurred and inverted piece of the scene."""
    height, width = image.shape[:2]
    radius_px, sources = width * rng.uniform(0.015, 0.07), np.indices((height, width), np.float32)
    at, wet = sources.copy(), np.zeros((height, width), np.float32)
    for _ in range(int(_between(0.25, 1.5, severity) * wet.size / (np.pi * radius_px**2))):
        y, x = np.asarray(rng.integers((height, width))).tolist()
        radius = int(radius_px * rng.uniform(0.6, 1.4)) + 1
        box = np.s_[max(y - radius, 0) : y + radius, max(x - radius, 0) : x + radius]
        dy, dx = at[0][box] - y, at[1][box] - x
        inside = np.hypot(dy, dx) < radius
        sources[0][box][inside], sources[1][box][inside] = y - 2 * dy[inside], x - 2 * dx[inside]
        wet[box][inside] = 1
    bent = cv2.remap(image, sources[1], sources[0], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    through = cv2.GaussianBlur(bent, (0, 0), radius_px * rng.uniform(0.05, 0.25))
    return _mixed(image, through, cv2.GaussianBlur(wet, (0, 0), radius_px / 10)[..., None])


def _lost_focus(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    radius = max(round(image.shape[1] * _between(0.003, 0.025, severity)), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.filter2D(image, -1, disc / disc.sum())


def _compression(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    """As a starved encoder leaves it: coarse blocks, perhaps of a smaller picture."""
    scale = float(rng.choice([1.0, 1.0, 0.5]))
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, round(_between(14, 1, severity))]
    coded = cv2.imencode(".jpg", small.clip(0, 255).astype(np.uint8), quality)[1]
    return _floats(
        cv2.resize(np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR)), image.shape[1::-1])
    )


def cover_shape(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    """(H, W, 1) from 0 to 1: a box, a blob or a spray of leaves, over a twentieth or all of it."""
    distance, kind = _distance(image, rng), rng.integers(3)
    if kind == 0:
        y, x = np.unravel_index(distance.argmin(), image.shape[:2])
        rows, cols = np.ogrid[: image.shape[0], : image.shape[1]]
        distance = np.maximum(abs(rows - y) * rng.uniform(0.5, 2), abs(cols - x))[..., None]
    else:
        distance = distance + 0.05 * _clouds(image, (6, 25)[kind - 1], rng)
    inside = _floats(distance <= np.quantile(distance, min(_between(0.05, 1.4, severity), 1)))
    return cv2.GaussianBlur(inside, (0, 0), image.shape[1] * _between(1e-3, 1e-2, rng.random()))[
        ..., None
    ]


def _plain_cover(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    colour = rng.uniform(5, 240) * np.exp(rng.choice([0.03, 0.4]) * rng.standard_normal(3))
    shaded = _floats(colour) * (1 + rng.uniform(0, 0.08) * _clouds(image, 3, rng))
    return _mixed(image, shaded, cover_shape(image, severity, rng))


def _textured_cover(image: np.ndarray, severity: float, rng: Generator) -> np.ndarray:
    texels = bank()[rng.integers(len(bank())), : SIDE * SIDE].reshape(SIDE, SIDE, 4) / _floats(255)
    first, second = _floats(rng.uniform(30, 220, (2, 1)) * np.exp(rng.normal(0, 0.3, (2, 3))))
    tile = 2 * texels[..., :3] * (first + texels[..., 3:] * (second - first))
    zoom = np.eye(2, 3) * image.shape[1] / SIDE * _between(0.3, 2, rng.random())
    cloth = cv2.warpAffine(tile, zoom, image.shape[1::-1], borderMode=cv2.BORDER_WRAP)
    return _mixed(image, cloth, cover_shape(image, severity, rng))


class Condition(NamedTuple):
    apply: Callable[[np.ndarray, float, Generator], np.ndarray]
    sound: bool = False  # whether the crowd can still be counted, at any severity
    noise: float = 1.0  # the most that the sensor then adds, in grey levels


CONDITIONS = {
    "clear": Condition(lambda image, *_: image, True, 0),
    "dusk": Condition(_dusk, True, 3),
    "fog": Condition(_fog, True),
    "infrared": Condition(_infrared, True, 3),
    "darkness": Condition(_darkness, noise=6),
    "emergency_light": Condition(_emergency_light, noise=6),
    "smoke": Condition(_smoke, noise=2),
    "plume": Condition(_plume, noise=2),
    "glare": Condition(_glare),
    "drops": Condition(_drops),
    "lost_focus": Condition(_lost_focus, noise=3),
    "compression": Condition(_compression, noise=0),
    "plain_cover": Condition(_plain_cover, noise=3),
    "textured_cover": Condition(_textured_cover, noise=3),
}


def with_grain(image: np.ndarray, noise: float, rng: Generator) -> np.ndarray:
    """Floats to bytes, with a sensor's noise of that many grey levels."""
    grain = rng.standard_normal((*image.shape[:2], 1), np.float32) * noise
    return (image + grain + 0.5).clip(0, 255).astype(np.uint8)


def under_condition(
    image: np.ndarray, name: str, severity: float, layout: Generator, grain: Generator
) -> np.ndarray:
    """`layout` draws what lasts from frame to frame, and `grain` the sensor's noise."""
    condition, strength = CONDITIONS[name], layout.uniform(0.3, 1)
    seen = condition.apply(image.astype(np.float32), severity, layout)
    return with_grain(seen, strength * condition.noise, grain)
