"""A camera from points of the floor whose place is known, in the picture and in metres."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import OpenCVLens

MAX_POINTS = 200
CLICK_PX, TAPE_M = 1.0, 0.03  # how exactly a point is clicked, at least, and a height measured
USUAL_K1 = 0.15  # the spread of lenses' first term of distortion
FOCAL_DOUBT = 0.04  # above this share, the focal length is ill-determined


class HeightNeeded(InputError):
    """The points do not settle the focal length, and the camera's height would."""


class Fit(NamedTuple):
    camera: Camera
    misses_px: np.ndarray  # (N,) of each point, under that camera
    left_out_m: np.ndarray  # (N,) on the floor, under a camera fitted without that point


def to_level_m(camera: Camera, pixels: np.ndarray, levels_m: np.ndarray | float) -> np.ndarray:
    """(N, 3) where the rays through (N, 2) pixels come down to those levels."""
    ideal = bent = (pixels - camera.intrinsics[:2, 2]) / camera.intrinsics.diagonal()[:2]
    for _ in range(30 if camera.lens else 0):
        ideal = ideal + 0.7 * (bent - camera.lens.distort(ideal)[0])  # type: ignore[union-attr]
    rays = np.column_stack([ideal, np.ones(len(ideal))]) @ camera.rotation
    return camera.centre_m + rays * ((levels_m - camera.centre_m[2]) / rays[:, 2])[:, None]


def _thinness(points: np.ndarray) -> float:
    wide, narrow = np.linalg.svd(points - points.mean(0), compute_uv=False)[:2]
    return float(narrow / (wide + 1e-12))


def _check_layout(pixels: np.ndarray, points_m: np.ndarray, size: tuple[int, int]) -> None:
    if (pixels < 0).any() or (pixels > size[::-1]).any():
        raise InputError(
            f"a point lies outside the picture, which is {size[1]} wide and {size[0]} high. Check "
            "that x_px and y_px are not swapped, and were read from this picture."
        )
    if min(_thinness(np.delete(points_m[:, :2], i, 0)) for i in range(len(pixels))) < 0.03:
        raise InputError("all the points, or all but one, lie on a line. Add some to its sides.")
    # Seen from above, and with the picture's y down, a turn to the left is one to the right.
    offsets_m = points_m[:, :2] - points_m[:, :2].mean(0)
    mapping = np.linalg.lstsq(offsets_m, pixels - pixels.mean(0), rcond=None)[0]
    if np.linalg.det(mapping) > 0:
        raise InputError(
            "the floor is mirrored: x and y are swapped, or one of them runs the wrong way. Seen "
            "from above, y must point a quarter turn to the left of x."
        )
    if (px_per_m := np.linalg.norm(mapping, 2)) < 5:
        raise InputError(
            f"a metre would be only {px_per_m:.1f} pixels. The positions look like centimetres or "
            "millimetres: give them in metres."
        )


class _Problem(NamedTuple):
    """The unknowns are rotation, centre and then, as `free` says, log focal length and k1."""

    pixels: np.ndarray
    points_m: np.ndarray
    base: Camera
    free: int
    height_m: float | None

    def camera(self, x: np.ndarray) -> Camera:
        rotation, zoom = Rotation.from_rotvec(x[:3]).as_matrix(), np.exp(x[6]) if self.free else 1.0
        lens = OpenCVLens(float(x[7])) if self.free > 1 else self.base.lens
        intrinsics = self.base.intrinsics * (zoom, zoom, 1)
        return Camera(self.base.size, intrinsics, rotation, -rotation @ x[3:6], lens)

    def residuals(self, x: np.ndarray) -> np.ndarray:
        # The lens's fold is slow to find, and is not needed here.
        camera = self.camera(x)
        local = self.points_m @ camera.rotation.T + camera.translation_m
        ideal = local[:, :2] / np.maximum(local[:, 2:], 1e-3)
        if self.free > 1:
            ideal = ideal * (1 + x[7] * (ideal**2).sum(1, keepdims=True))
        elif camera.lens is not None:
            ideal = camera.lens.distort(ideal)[0]
        misses = (
            ideal @ camera.intrinsics[:2, :2].T + camera.intrinsics[:2, 2] - self.pixels
        ).ravel()
        if self.free > 1:  # marks that span little of the picture say little about the lens
            misses = np.append(misses, x[7] * CLICK_PX / USUAL_K1)
        if self.height_m is None:
            return misses
        return np.append(misses, (x[5] - self.height_m) * CLICK_PX / TAPE_M)

    def solve(self, start: np.ndarray) -> Any:
        low = np.r_[[-np.inf] * 6, -2.5, -0.5][: len(start)]
        return least_squares(self.residuals, start, bounds=(low, -low), max_nfev=100)

    def start(self, log_zoom: float) -> np.ndarray:
        matrix = self.base.intrinsics * (np.exp(log_zoom), np.exp(log_zoom), 1)
        _, rvec, tvec = cv2.solvePnP(
            self.points_m, self.pixels, matrix, None, flags=cv2.SOLVEPNP_SQPNP
        )  # type: ignore[call-overload]
        centre_m = -Rotation.from_rotvec(rvec.ravel()).inv().apply(tvec.ravel())
        return np.r_[rvec.ravel(), centre_m, [log_zoom, 0.0][: self.free]]

    def left_out_m(self, solution: np.ndarray) -> np.ndarray:
        errors_m = []
        for i, (pixel, point_m) in enumerate(zip(self.pixels, self.points_m)):
            rest = self._replace(
                pixels=np.delete(self.pixels, i, 0), points_m=np.delete(self.points_m, i, 0)
            )
            camera = rest.camera(rest.solve(solution).x)
            errors_m.append(np.linalg.norm(to_level_m(camera, pixel[None], point_m[2]) - point_m))
        return np.array(errors_m)


def fit_camera(
    pixels: np.ndarray,
    points_m: np.ndarray,
    size: tuple[int, int],
    known: Camera | None = None,
    height_m: float | None = None,
) -> Fit:
    """From (N, 2) pixels and (N, 3) positions. `known` lends its intrinsics and lens.

    Without it, pixels are square and the axis goes through the picture's middle. From ten points
    on, one term of distortion is fitted too.
    """
    if not (fewest := 4 if known else 6) <= len(pixels) <= MAX_POINTS:
        raise InputError(
            f"it has {len(pixels)} points. Give from {fewest} to {MAX_POINTS}"
            + ("." if known else ", or from 4 if the focal length is known.")
        )
    _check_layout(pixels, points_m, size)
    middle_m = np.append(points_m[:, :2].mean(0), 0)  # map coordinates would cost precision
    guess = np.array([[size[1], 0, size[1] / 2], [0, size[1], size[0] / 2], [0, 0, 1.0]])
    base = known or Camera(size, guess, np.eye(3), np.zeros(3))
    free = 0 if known else 1 + (len(pixels) >= 10)
    problem = _Problem(np.ascontiguousarray(pixels), points_m - middle_m, base, free, height_m)
    starts = map(problem.start, (-1.0, -0.3, 0.4, 1.1) if free else (0.0,))
    best = min(map(problem.solve, starts), key=lambda result: result.cost)
    camera, misses_px = problem.camera(best.x), np.hypot(*best.fun[: pixels.size].reshape(-1, 2).T)
    fit = Fit(camera.in_world(np.eye(3), -middle_m), misses_px, problem.left_out_m(best.x))
    _check_fit(fit, height_m)
    if free:
        noise_px = max(CLICK_PX, (2 * best.cost / (len(best.fun) - len(best.x))) ** 0.5)
        doubt = (
            noise_px
            * np.linalg.inv(best.jac.T @ best.jac + 1e-9 * np.eye(len(best.x)))[6, 6] ** 0.5
        )
        if height_m is None and not doubt < FOCAL_DOUBT:
            raise HeightNeeded(
                "these points do not settle the focal length. "
                "Measure how high the camera is above z = 0"
            )
    return fit


def _check_fit(fit: Fit, height_m: float | None) -> None:
    camera, worst = fit.camera, int(fit.misses_px.argmax())
    if height_m is not None and abs(camera.centre_m[2] - height_m) > 0.1 + 0.05 * height_m:
        raise InputError(
            f"the points put the camera {camera.centre_m[2]:.1f} m high, not {height_m:g}. Check "
            "that both are in metres."
        )
    if fit.misses_px[worst] > 0.012 * np.hypot(*camera.size):
        raise InputError(
            f"no camera fits these points{' at that height' if height_m else ''}: point "
            f"{worst + 1} is {fit.misses_px[worst]:.0f} pixels off. Check it, and that x and y "
            "are not swapped. A very wide lens needs ten points or more."
        )
    if camera.pitch_deg > -70 and -camera.rotation[1, 2] < abs(camera.rotation[0, 2]):
        raise InputError(
            "people would not stand upright in this picture. Check that x_px and y_px are not "
            "swapped, and that y_px counts down from the top."
        )
