"""What a real camera does to a picture: rain before it, blur, colour, sharpening and noise."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

_GRAIN_SIDE = 512


class Sensor(NamedTuple):
    k1: float = 0.0  # radial distortion at the frame's corner, as a share of its radius
    blur_px: float = 0.0
    sharpen: float = 0.0
    saturation: float = 1.0
    balance: tuple[float, float, float] = (1.0, 1.0, 1.0)
    contrast: float = 0.0
    noise: float = 0.0  # in grey levels, by day
    jpeg_quality: int = 92

    @classmethod
    def sample(cls, rng: Generator) -> Sensor:
        return cls(
            rng.choice((0, 0.25, 1)) * rng.uniform(-0.08, 0.01),
            0.3 + 0.9 * rng.random() ** 3,
            rng.choice((0, 1)) * rng.uniform(0, 1.2),
            rng.uniform(0.7, 1.25),
            tuple(np.exp(rng.normal(0, (0.035, 0.012, 0.04)))),
            rng.uniform(-0.1, 0.55),
            0.5 + 4 * rng.random() ** 3,
            int(95 - 55 * rng.random() ** 2),
        )


@cache
def _grain() -> np.ndarray:
    rng = np.random.default_rng(0)
    grain = rng.normal(0, 15, (_GRAIN_SIDE, _GRAIN_SIDE, 1)) + rng.normal(
        0, 6, (_GRAIN_SIDE, _GRAIN_SIDE, 3)
    )
    return (128 + grain).clip(0, 255).astype(np.uint8)  # its deviation is 16


def _rain(image: np.ndarray, rain: float, rng: Generator) -> np.ndarray:
    height, width = image.shape[:2]
    starts = rng.random((int(rain * height * width / 500), 1, 2)) * (width, height)
    fall = (
        np.array([rng.normal(0, 0.2), 1]) * rng.uniform(0.005, 0.025, (len(starts), 1, 1)) * height
    )
    streaked = cv2.polylines(
        image.copy(), np.hstack([starts, starts + fall]).astype(np.int32), False, (220, 220, 225)
    )  # type: ignore[call-overload]
    return cv2.addWeighted(image, 0.82, streaked, 0.18, 0)


def expose(
    image: np.ndarray, sensor: Sensor, rain: float, dark: bool, rng: Generator
) -> np.ndarray:
    height, width = image.shape[:2]
    image = _rain(image, rain, rng) if rain else image
    mix = sensor.saturation * np.eye(3) + (1 - sensor.saturation) / 3
    levels = np.linspace(0, 1, 256)
    curve = levels + sensor.contrast * (levels**2 * (3 - 2 * levels) - levels)
    image = cv2.LUT(
        cv2.transform(image, np.diag(sensor.balance) @ mix), (255 * curve).round().astype(np.uint8)
    )
    if sensor.blur_px:  # blur and unsharp masking as one separable filter
        soft, softer = (
            cv2.getGaussianKernel(7, sigma) for sigma in (sensor.blur_px, sensor.blur_px + 0.7)
        )
        kernel = soft + sensor.sharpen / 2 * (soft - softer)
        image = cv2.sepFilter2D(image, -1, kernel, kernel)
    top, left = rng.integers(_GRAIN_SIDE, size=2)
    grain = np.tile(_grain(), (height // _GRAIN_SIDE + 2, width // _GRAIN_SIDE + 2, 1))
    gain = sensor.noise * (2 if dark else 1) / 16
    return cv2.addWeighted(
        image, 1, grain[top : top + height, left : left + width], gain, -128 * gain
    )
