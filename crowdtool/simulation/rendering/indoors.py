"""How a room looks to its camera: unevenly lit, and often with the time written over it."""

import cv2
import numpy as np
from numpy.random import Generator


def as_recorded(image: np.ndarray, rng: Generator) -> np.ndarray:
    height, width = image.shape[:2]
    stops = rng.normal(-0.1, rng.uniform(0.05, 0.45), (4, 5)).astype(np.float32)
    stops[:2] -= 0.9 * rng.random() ** 2  # the far rows, whose lamps may be off
    gain = cv2.resize(2**stops, (width, height), interpolation=cv2.INTER_CUBIC)
    image = cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
    for band in (0.07, 0.94):
        if rng.random() < 0.3:
            text = "{:02}-{:02}-20{:02} {:02}:{:02}:{:02}".format(*rng.integers(1, 60, 6))
            at = int(rng.uniform(0.02, 0.55) * width), int(rng.normal(band, 0.01) * height)
            scale, ink = rng.uniform(0.7, 1.3) * height / 800, (rng.choice([20, 245, 245]),) * 3
            font, ink = cv2.FONT_HERSHEY_SIMPLEX, tuple(map(int, ink))
            cv2.putText(image, text, at, font, scale, ink, 1 + height // 400, cv2.LINE_AA)
    return image
