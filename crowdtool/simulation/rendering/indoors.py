"""How a room looks to its camera: unevenly lit, processed hard, and often stamped with the time."""

import cv2
import numpy as np
from numpy.random import Generator

_CLOCK_ENDS = (13, 29, 40, 24, 60, 60)


def _enhanced(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Halos at every edge and shadows crushed to black, as surveillance cameras make them."""
    amount, soft = rng.uniform(0.5, 2.5), cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 2.5))
    sharp = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    levels = np.interp(np.arange(256), (rng.uniform(0, 30), rng.uniform(190, 255)), (0, 1))
    return cv2.LUT(sharp, (255 * levels ** rng.uniform(0.85, 1.25)).astype(np.uint8))


def as_recorded(image: np.ndarray, rng: Generator) -> np.ndarray:
    height, width = image.shape[:2]
    stops = rng.normal(0, rng.uniform(0.05, 0.45), (4, 5)).astype(np.float32)
    stops[:2] -= 0.9 * rng.random() ** 2  # the far rows, whose lamps may be off
    gain = cv2.resize(2**stops, (width, height), interpolation=cv2.INTER_CUBIC)
    image = cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.4:
        image = _enhanced(image, rng)
    elif rng.random() < 0.3:  # a dusty dome, out of focus
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.5))
    for band in (0.07, 0.94):
        if rng.random() < 0.3:
            text = "{:02}-{:02}-20{:02} {:02}:{:02}:{:02}".format(*rng.integers(1, _CLOCK_ENDS))
            at = int(rng.uniform(0.02, 0.55) * width), int(rng.normal(band, 0.01) * height)
            font, scale = cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.7, 1.3) * height / 800
            ink = (int(rng.choice((20, 245, 245))),) * 3
            cv2.putText(image, text, at, font, scale, ink, 1 + height // 400, cv2.LINE_AA)
    return image
