"""How much detail a picture holds at the size of a head, whatever it shows.

Pictures here have `PX_PER_M` pixels to a metre at the zones, or fewer if the camera has no more.
The bounds are where Gauge begins to lose people on the validation sites of `benchmarks/sight.py`.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

PX_PER_M = 25.0
LEAST_CONTRAST = 2.4  # grey levels, around a head
_LEAST_SHARPNESS = 0.36  # fine detail over coarse
USUAL_BLOCKING, MOST_BLOCKING = 1.2, 1.7
_SMEARED = 0.27
_DARKEST = 20.0  # grey level of the bright parts


def blurred(values: np.ndarray, sigma_px: float) -> np.ndarray:
    if sigma_px < 6:
        return cv2.GaussianBlur(values, (0, 0), sigma_px)
    side = 2 * round(sigma_px) + 1  # three box filters are as good, at any width
    return cv2.blur(cv2.blur(cv2.blur(values, (side, side)), (side, side)), (side, side))


def grown(mask: np.ndarray, radius_px: float) -> np.ndarray:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3) <= radius_px


def grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


class Detail(NamedTuple):
    """(H, W) each. The bands are the RMS, over about half a metre, of three octaves."""

    level: np.ndarray
    fine: np.ndarray
    contrast: np.ndarray
    coarse: np.ndarray

    @classmethod
    def of(cls, picture: np.ndarray) -> Detail:
        scales = [blurred(grey(picture), sigma_px) for sigma_px in (0.7, 1.4, 2.8, 5.6)]
        bands = (np.sqrt(blurred((a - b) ** 2, 5)) for a, b in pairwise(scales))
        return cls(scales[1], *bands)

    def fault(self) -> str | None:
        """Judged by the best parts, since a sound picture may be mostly plain floor or night."""
        level, fine, contrast, coarse = (layer[::4, ::4] for layer in self)
        if np.quantile(level, 0.98) < _DARKEST:
            return "The picture is too dark."
        if (best := np.quantile(contrast, 0.98)) < LEAST_CONTRAST / 2:
            return "The picture is blank, or has almost no contrast."
        edges = contrast >= best / 2
        if fine[edges].sum() < _LEAST_SHARPNESS * coarse[edges].sum():
            return "The picture is out of focus."
        return None

    def clear_at(self, heads_px: np.ndarray) -> np.ndarray:
        """(N,) whether each head has the contrast and focus at which its neighbours show too."""
        cols, rows = heads_px.astype(int).T
        _, fine, contrast, coarse = (layer[rows, cols] for layer in self)
        return (contrast >= LEAST_CONTRAST) & (fine >= _LEAST_SHARPNESS * coarse)


def smeared(picture: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(H, W) where there is far less fine detail than in the sharper parts of the crowd."""
    level = grey(picture)
    fine = blurred(np.abs(blurred(level, 0.5) - blurred(level, 1.2)), 1.5)
    return fine < _SMEARED * np.quantile(fine[people], 0.8) if people.any() else people


def blocking(picture: np.ndarray, people: np.ndarray) -> float:
    """How much stronger people's edges are on a codec's grid than off it, at the size as sent."""
    green, strengths = cv2.extractChannel(picture, 1), []
    inside = cv2.resize(people.astype(np.uint8), green.shape[::-1], None, 0, 0, cv2.INTER_NEAREST)
    for lines, mask in ((green[::2], inside[::2]), (green[:, ::2].T, inside[:, ::2].T)):
        profile = (np.abs(np.diff(lines.astype(np.int16), axis=1)) * mask[:, 1:]).sum(0)
        # The constant keeps the few edges of one small person from settling it.
        by_phase = profile[: len(profile) // 8 * 8].reshape(-1, 8).sum(0) + 1500
        strengths.append(by_phase.max() / np.median(by_phase))
    return float(np.mean(strengths))
