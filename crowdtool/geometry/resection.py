"""The camera that best fits marks, by least squares, and how far it can be trusted.

A mark is off by `CLICK_PX` in the picture, and by `rough_m` along each axis of the floor. The
latter is estimated from how well the marks agree.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import brentq, leastsq
from scipy.special import stdtrit

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import FisheyeLens, OpenCVLens
from crowdtool.geometry.uncertainty import Z_90, with_covariance

CLICK_PX, TAPE_M = 1.0, 0.03  # how exactly a point is clicked, and a height measured
USUAL_K1 = {OpenCVLens: 0.15, FisheyeLens: 0.05}  # the spread of lenses' first term of distortion
_USUAL_ZOOM = 0.2, 0.8  # mean and spread of the logarithm of focal length over the picture's height
_STEP_M = 1e-3
_STEPS_M = _STEP_M * np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)])[:, None]


class Problem(NamedTuple):
    """The unknowns are rotation, centre, and then log zoom and k1 where they are free."""

    pixels: np.ndarray
    points_m: np.ndarray
    height_m: float | None
    base: Camera
    free_zoom: bool = False
    free_k1: bool = False
    rough_m: float = 0.0
    known_lens: bool = False

    @property
    def kind(self) -> Any:
        return FisheyeLens if isinstance(self.base.lens, FisheyeLens) else OpenCVLens

    @property
    def spare(self) -> int:
        """How many more measures there are than unknowns."""
        return self.pixels.size + (self.height_m is not None) - 6 - self.free_zoom - self.free_k1

    def without(self, mark: int) -> Problem:
        pixels, points_m = (np.delete(rows, mark, 0) for rows in (self.pixels, self.points_m))
        return self._replace(pixels=pixels, points_m=points_m)

    def with_distortion(self, x: np.ndarray) -> tuple[Problem, np.ndarray]:
        """With k1 free unless the lens is known, and `x` as that problem's unknowns."""
        if self.free_k1 or self.known_lens:
            return self, x
        return self._replace(free_k1=True), np.append(x, 0.0)

    def _parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        zoom = np.exp(min(max(x[6], -2.5), 2.5)) if self.free_zoom else 1.0
        lens = self.kind(min(max(float(x[-1]), -0.5), 0.5)) if self.free_k1 else self.base.lens
        return self.base.intrinsics * (zoom, zoom, 1), cv2.Rodrigues(x[:3])[0], lens

    def camera(self, x: np.ndarray) -> Camera:
        intrinsics, rotation, lens = self._parts(x)
        return Camera(self.base.size, intrinsics, rotation, -rotation @ x[3:6], lens)

    def projected(self, x: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        intrinsics, rotation, lens = self._parts(x)
        local = (points_m - x[3:6]) @ rotation.T
        ideal = local[..., :2] / np.maximum(local[..., 2:], 1e-3)
        if lens is not None:
            ideal = lens.bend(ideal) if hasattr(lens, "bend") else lens.distort(ideal)[0]
        return ideal @ intrinsics[:2, :2].T + intrinsics[:2, 2]

    def _misses(self, x: np.ndarray) -> np.ndarray:
        """(2 N,) in standard deviations. A step on the floor is more pixels nearby than afar."""
        if not self.rough_m:
            return (self.projected(x, self.points_m) - self.pixels).T.ravel() / CLICK_PX
        found = self.projected(x, self.points_m + _STEPS_M)
        across, down = (found[1:] - found[0]).T * (self.rough_m / _STEP_M)  # each (N, 2)
        miss_x, miss_y = (found[0] - self.pixels).T
        var_x, var_y = (across**2).sum(1) + CLICK_PX**2, (down**2).sum(1) + CLICK_PX**2
        slope = (across * down).sum(1) / var_x
        rest = np.maximum(var_y - slope**2 * var_x, CLICK_PX**2)
        return np.concatenate([miss_x / var_x**0.5, (miss_y - slope * miss_x) / rest**0.5])

    def measured(self, x: np.ndarray) -> np.ndarray:
        """The residuals of the marks and the height, in standard deviations."""
        height = [] if self.height_m is None else [(x[5] - self.height_m) / TAPE_M]
        return np.concatenate([self._misses(x), height])

    def residuals(self, x: np.ndarray) -> np.ndarray:
        """Rough marks, or those that span little of the picture, say little about the lens."""
        zoom = [(x[6] - _USUAL_ZOOM[0]) / _USUAL_ZOOM[1]] if self.free_zoom else []
        k1 = [x[-1] / USUAL_K1[self.kind]] if self.free_k1 else []
        return np.concatenate([self.measured(x), zoom, k1])

    def slopes(self, x: np.ndarray) -> np.ndarray:
        moved = np.array([self.residuals(x + step) for step in 1e-6 * np.eye(len(x))])
        return (moved - self.residuals(x)).T / 1e-6

    def solve(self, start: np.ndarray) -> Solved:
        options = {"ftol": 1e-5, "maxfev": 60, "full_output": True}
        x, _, info, *_ = leastsq(self.residuals, start, Dfun=self.slopes, **options)
        return Solved(self, x, float(info["fvec"] @ info["fvec"]))

    def start(self, log_zoom: float) -> np.ndarray:
        free = np.r_[[log_zoom] * self.free_zoom, [0.0] * self.free_k1]
        # A fisheye of the wrong focal length may send a point off to infinity.
        ideal = self.camera(np.r_[np.zeros(6), free]).ideal(self.pixels).clip(-20, 20)
        try:
            _, rvec, tvec = cv2.solvePnP(
                self.points_m,
                np.ascontiguousarray(ideal),
                np.eye(3),
                None,
                flags=cv2.SOLVEPNP_SQPNP,
            )  # type: ignore[call-overload]
        except cv2.error:
            raise InputError("the points lie too close together in the picture.") from None
        return np.r_[rvec.ravel(), -cv2.Rodrigues(rvec)[0].T @ tvec.ravel(), free]

    def best(self) -> Solved:
        starts = map(self.start, (-0.7, 0.2, 1.1) if self.free_zoom else (0.0,))
        return min(map(self.solve, starts), key=lambda solved: solved.squares)


class Solved(NamedTuple):
    problem: Problem
    x: np.ndarray
    squares: float  # the sum of the squared residuals

    @property
    def camera(self) -> Camera:
        return self.problem.camera(self.x)

    @property
    def misses_px(self) -> np.ndarray:
        found = self.problem.projected(self.x, self.problem.points_m)
        return np.hypot(*(found - self.problem.pixels).T)

    def with_roughness(self, rough_m: float) -> Solved:
        same = rough_m == self.problem.rough_m
        return self if same else self.problem._replace(rough_m=rough_m).solve(self.x)

    def _roughness_m(self) -> float:
        """That at which the marks miss this camera by as much as expected."""

        def excess(rough_m: float) -> float:
            misses = self.problem._replace(rough_m=rough_m)._misses(self.x)
            return misses @ misses - self.problem.spare

        most_m = float(np.ptp(self.problem.points_m))
        if excess(0) <= 0 or excess(most_m) >= 0:
            return most_m * (excess(0) > 0)
        return brentq(excess, 0, most_m, rtol=1e-3)

    def reweighted(self) -> Solved:
        """Solved again, with the marks as rough as they turn out to be."""
        solved = self
        for _ in range(6):
            rough_m = solved._roughness_m()
            if abs(rough_m - solved.problem.rough_m) <= 0.03 * rough_m:
                break
            solved = solved.with_roughness(rough_m)
        return solved

    def _covariance(self) -> np.ndarray:
        slopes = self.problem.slopes(self.x)
        return np.linalg.pinv(slopes.T @ slopes, rtol=1e-14, hermitian=True)

    @property
    def focal_doubt(self) -> float:
        """The share by which the focal length is uncertain."""
        return float(self._covariance()[6, 6] ** 0.5) if self.problem.free_zoom else 0.0

    def uncertain_camera(self) -> Camera:
        """With a covariance that also allows for distortion which was not fitted."""
        problem, x = self.problem.with_distortion(self.x)
        covariance = Solved(problem, x, self.squares)._covariance()
        bias = covariance @ problem.slopes(x).T @ problem.residuals(x)
        # A roughness that is estimated from few marks is itself uncertain, as Student found.
        student = stdtrit(self.problem.spare, 0.95) / Z_90 if problem.rough_m else 1.0
        covariance = student**2 * covariance + np.outer(bias, bias)
        camera = with_covariance(problem.camera, x, covariance)
        return replace(self.camera, covariance=camera.covariance)
