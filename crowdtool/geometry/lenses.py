"""Lens models. Each moves ideal points x / z, y / z to where the lens really puts them.

Far from the axis a fitted model turns back towards the centre, and would draw ground from
outside the frame into it. `distort` also says which points lie before that fold.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.polynomial.polynomial import polyval

_RADII = np.tan(np.linspace(0, np.radians(89.9), 50_000))


class Lens(Protocol):
    def distort(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 2) to (..., 2), and (...) whether the model holds there."""


def _rising(values: np.ndarray) -> int:
    """The length of the run at the start that keeps rising."""
    return int(np.append(np.diff(values) <= 0, True).argmax()) + 1


def undistort(lens: Lens, bent: np.ndarray) -> np.ndarray:
    """The (N, 2) ideal points that `lens` puts at `bent`. Those it cannot reach go to its fold."""
    if isinstance(lens, TsaiLens):  # which is defined this way round
        radius = np.hypot(*bent.T)[:, None] + 1e-12
        reached = radius.clip(max=np.inf if lens.kappa >= 0 else (-3 * lens.kappa) ** -0.5)
        return bent * (reached * (1 + lens.kappa * reached**2) / radius)
    radii = _RADII[::25]
    reached = lens.distort(np.outer(radii, (1, 0)))[0][:, 0]
    end, aim = _rising(reached), bent
    for _ in range(10):  # the table undoes the radial part, and these rounds the rest
        radius = np.hypot(*aim.T)[:, None] + 1e-12
        ideal = aim * np.interp(radius, reached[:end], radii[:end]) / radius
        aim = aim + bent - lens.distort(ideal)[0]
    return ideal


@dataclass(frozen=True)
class OpenCVLens:
    """Coefficients in OpenCV's order; k4 to k6 are those of its rational model."""

    k1: float = 0.0
    k2: float = 0.0
    p1: float = 0.0
    p2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0
    k5: float = 0.0
    k6: float = 0.0

    def _gain(self, squared: np.ndarray) -> np.ndarray:
        above = 1 + squared * (self.k1 + squared * (self.k2 + squared * self.k3))
        return above / (1 + squared * (self.k4 + squared * (self.k5 + squared * self.k6)))

    @cached_property
    def fold_radius(self) -> float:
        # The tangential terms pull inwards by at most 3 |p| r², so they can fold the image too.
        inwards = 3 * np.hypot(self.p1, self.p2) * _RADII**2
        return float(_RADII[_rising(_RADII * self._gain(_RADII**2) - inwards) - 1])

    def bend(self, ideal: np.ndarray) -> np.ndarray:
        """Without the fold, which is slow to find."""
        x, y = ideal[..., 0], ideal[..., 1]
        squared = x * x + y * y
        gain = self._gain(squared) + 2 * (self.p1 * y + self.p2 * x)
        moved = ideal * gain[..., None]
        moved[..., 0] += self.p2 * squared
        moved[..., 1] += self.p1 * squared
        return moved

    def distort(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.bend(ideal), ideal[..., 0] ** 2 + ideal[..., 1] ** 2 < self.fold_radius**2


@dataclass(frozen=True)
class FisheyeLens:
    """`cv2.fisheye`'s model (equidistant, or Kannala-Brandt), up to 90 degrees from the axis."""

    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0

    def _bent_radius(self, radius: Any) -> Any:
        angle = np.arctan(radius) if isinstance(radius, np.ndarray) else radius.arctan()
        squared = angle * angle
        terms = self.k1 + squared * (self.k2 + squared * (self.k3 + squared * self.k4))
        return angle * (1 + squared * terms)

    @cached_property
    def fold_radius(self) -> float:
        return float(_RADII[_rising(self._bent_radius(_RADII)) - 1])

    def bend(self, ideal: np.ndarray) -> np.ndarray:
        """Without the fold, which is slow to find."""
        radius = (ideal[..., :1] ** 2 + ideal[..., 1:] ** 2 + 1e-20) ** 0.5
        return ideal * (self._bent_radius(radius) / radius)

    def distort(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.bend(ideal), ideal[..., 0] ** 2 + ideal[..., 1] ** 2 < self.fold_radius**2


@dataclass(frozen=True)
class TsaiLens:
    """ideal = distorted (1 + kappa |distorted|²). `kappa` is Tsai's kappa1 times focal²."""

    kappa: float

    def distort(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The cubic's smallest positive root, in closed form.
        t = np.maximum(
            np.sqrt(6.75 * abs(self.kappa)) * np.hypot(ideal[..., 0], ideal[..., 1]), 1e-12
        )
        root = (
            np.sinh(np.arcsinh(t) / 3) if self.kappa >= 0 else np.sin(np.arcsin(t.clip(0, 1)) / 3)
        )
        return ideal * (3 * root / t)[..., None], (t < 1) | (self.kappa >= 0)


@dataclass(frozen=True)
class CityStreetLens:
    """As CityStreet's authors project: s g(s)² = r with g = 1 + k1 s + k2 s², then divide by g."""

    k1: float
    k2: float

    def distort(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains = polyval(_RADII, (1, self.k1, self.k2))
        radii = _RADII * gains**2
        end = min(_rising(radii), _rising(radii / gains))
        radius = np.hypot(ideal[..., 0], ideal[..., 1])
        return ideal / np.interp(radius, radii[:end], gains[:end])[..., None], radius < radii[
            end - 1
        ]
