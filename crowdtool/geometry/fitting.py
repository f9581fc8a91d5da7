"""A camera from points of the floor whose place is known, in the picture and in metres."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import FisheyeLens, OpenCVLens

MAX_POINTS = 200
CLICK_PX, TAPE_M = 1.0, 0.03  # how exactly a point is clicked, at least, and a height measured
USUAL_K1 = {OpenCVLens: 0.15, FisheyeLens: 0.05}  # the spread of lenses' first term of distortion
FOCAL_DOUBT = 0.04  # above this share, the focal length is ill-determined
DECISIVE = 9.0  # in chi-squared: one camera fits better than another by three standard deviations
APART_M, HEAD_M = 0.15, 1.7  # two cameras differ if they put a head this far apart on the floor
SHAPES = {"4:3": 4 / 3, "16:9": 16 / 9}
# Widths and heights of television and of recorders' modes, whose pixels are seldom square.
_SQUEEZED = {
    *((w, h) for w in (352, 360, 528, 704, 720, 928, 944, 960) for h in (240, 288, 480, 576)),
    *((w, 1080) for w in (944, 960, 1280, 1440)),
    *((640, 240), (640, 720), (1280, 1440), (1280, 1944), (1296, 1944), (1920, 2160)),
}


class HeightNeeded(InputError):
    """The points do not settle the focal length, and the camera's height would."""


class LensNeeded(InputError):
    """The points fit a plain lens and a fisheye alike, and those give different cameras."""


class ShapeNeeded(InputError):
    """The picture's pixels may not be square."""


class Fit(NamedTuple):
    camera: Camera
    misses_px: np.ndarray  # (N,) of each point, under that camera
    left_out_m: np.ndarray  # (N,) on the floor, under a camera fitted without that point


def to_level_m(camera: Camera, pixels: np.ndarray, levels_m: np.ndarray | float) -> np.ndarray:
    """(N, 3) where the rays through (N, 2) pixels come down to those levels."""
    rays = np.column_stack([camera.ideal(pixels), np.ones(len(pixels))]) @ camera.rotation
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
    """The unknowns are rotation, centre, and then log zoom and k1 where they are free."""

    pixels: np.ndarray
    points_m: np.ndarray
    height_m: float | None
    base: Camera
    free_zoom: bool = False
    free_k1: bool = False

    @property
    def kind(self) -> Any:
        return FisheyeLens if isinstance(self.base.lens, FisheyeLens) else OpenCVLens

    def camera(self, x: np.ndarray) -> Camera:
        rotation = Rotation.from_rotvec(x[:3]).as_matrix()
        zoom = np.exp(x[6]) if self.free_zoom else 1.0
        lens = self.kind(float(x[-1])) if self.free_k1 else self.base.lens
        intrinsics = self.base.intrinsics * (zoom, zoom, 1)
        return Camera(self.base.size, intrinsics, rotation, -rotation @ x[3:6], lens)

    def residuals(self, x: np.ndarray) -> np.ndarray:
        camera = self.camera(x)
        local = self.points_m @ camera.rotation.T + camera.translation_m
        ideal, lens = local[:, :2] / np.maximum(local[:, 2:], 1e-3), camera.lens
        if lens is not None:
            ideal = lens.bend(ideal) if hasattr(lens, "bend") else lens.distort(ideal)[0]
        found = ideal @ camera.intrinsics[:2, :2].T + camera.intrinsics[:2, 2]
        misses = (found - self.pixels).ravel()
        if self.free_k1:  # marks that span little of the picture say little about the lens
            misses = np.append(misses, x[-1] * CLICK_PX / USUAL_K1[self.kind])
        if self.height_m is None:
            return misses
        return np.append(misses, (x[5] - self.height_m) * CLICK_PX / TAPE_M)

    def solve(self, start: np.ndarray) -> Any:
        high = np.r_[[np.inf] * 6, [2.5] * self.free_zoom, [0.5] * self.free_k1]
        return least_squares(self.residuals, start, bounds=(-high, high), max_nfev=100)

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
        centre_m = -Rotation.from_rotvec(rvec.ravel()).inv().apply(tvec.ravel())
        return np.r_[rvec.ravel(), centre_m, free]

    def best(self) -> _Solved:
        starts = map(self.start, (-1.0, -0.3, 0.4, 1.1) if self.free_zoom else (0.0,))
        result = min(map(self.solve, starts), key=lambda result: result.cost)
        return _Solved(self, result, self.camera(result.x), 2 * result.cost)

    def left_out_m(self, solution: np.ndarray) -> np.ndarray:
        errors_m = []
        for i, (pixel, point_m) in enumerate(zip(self.pixels, self.points_m)):
            rest = self._replace(
                pixels=np.delete(self.pixels, i, 0), points_m=np.delete(self.points_m, i, 0)
            )
            camera = rest.camera(rest.solve(solution).x)
            errors_m.append(np.linalg.norm(to_level_m(camera, pixel[None], point_m[2]) - point_m))
        return np.array(errors_m)


class _Solved(NamedTuple):
    problem: _Problem
    result: Any
    camera: Camera
    squares: float  # the sum of the squared residuals

    @property
    def noise_px(self) -> float:
        spare = len(self.result.fun) - len(self.result.x)
        return max(CLICK_PX, (self.squares / spare) ** 0.5)

    @property
    def misses_px(self) -> np.ndarray:
        return np.hypot(*self.result.fun[: self.problem.pixels.size].reshape(-1, 2).T)

    @property
    def focal_doubt(self) -> float:
        normal = self.result.jac.T @ self.result.jac + 1e-9 * np.eye(len(self.result.x))
        return self.noise_px * np.linalg.inv(normal)[6, 6] ** 0.5 if self.problem.free_zoom else 0

    def beats(self, other: _Solved) -> bool:
        return other.squares - self.squares > DECISIVE * self.noise_px**2

    def agrees_with(self, other: _Solved) -> bool:
        """On where people stand who are seen above the marks."""
        heads_m = self.problem.points_m + np.array([0, 0, HEAD_M])
        found_m = to_level_m(other.camera, self.camera.project(heads_m)[0], heads_m[:, 2])
        return bool(np.linalg.norm(found_m - heads_m, axis=1).mean() < APART_M)


def _best(solved: Sequence[_Solved]) -> _Solved:
    return min(solved, key=lambda one: one.squares)


def _lenses_of_best_shape(by_shape: dict[str, list[_Solved]], squeezed: bool) -> list[_Solved]:
    """The first shape is the picture's own. A level camera's floor alone fits any shape."""
    own, *_ = best = {name: _best(solved) for name, solved in by_shape.items()}
    winner = min(best, key=lambda name: best[name].squares)
    if squeezed:
        if all(best[winner].beats(best[name]) for name in best if name != winner):
            return by_shape[winner]
        raise ShapeNeeded(
            f"pictures of {own} are often squeezed, and these points do not show by how much"
        )
    if best[winner].beats(best[own]) and best[winner].noise_px < 3 * CLICK_PX:
        raise ShapeNeeded(
            f"these measures fit a picture that was squeezed from {winner} to {own}, and not one "
            "with square pixels. Check the positions, and the height if you gave one"
        )
    return by_shape[own]


def _guess(size: tuple[int, int], aspect: float, focal_px: float, fisheye: bool) -> Camera:
    (height, width), lens = size, FisheyeLens() if fisheye else None
    fx = focal_px * width / height / aspect
    intrinsics = np.array([[fx, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])
    return Camera(size, intrinsics, np.eye(3), np.zeros(3), lens)


def _unknown_optics(
    given: tuple[np.ndarray, np.ndarray, float | None],
    size: tuple[int, int],
    focal_px: float | None,
    lens: str | None,
    aspect: float | None,
) -> list[_Solved]:
    """The best camera with each kind of lens, the plain one first."""
    kinds, free = (
        [lens == "fisheye"] if lens else [False, True],
        (not focal_px, len(given[0]) >= 10),
    )

    def solved(aspect: float) -> list[_Solved]:
        guesses = (_guess(size, aspect, focal_px or size[1], fisheye) for fisheye in kinds)
        return [_Problem(*given, guess, *free).best() for guess in guesses]

    own = solved(aspect or size[1] / size[0])
    squeezed = size[::-1] in _SQUEEZED
    if aspect or not (squeezed or _best(own).squares > DECISIVE * CLICK_PX**2):
        return own
    others = {n: solved(a) for n, a in SHAPES.items() if abs(a * size[0] / size[1] - 1) > 0.02}
    return _lenses_of_best_shape({f"{size[1]} x {size[0]}": own} | others, squeezed)


def fit_camera(
    pixels: np.ndarray,
    points_m: np.ndarray,
    size: tuple[int, int],
    known: Sequence[Camera] = (),
    height_m: float | None = None,
    focal_px: float | None = None,
    lens: str | None = None,
    aspect: float | None = None,
) -> Fit:
    """From (N, 2) pixels and (N, 3) positions.

    Args:
        known: lends its intrinsics and lens. Of two, the points must show which is right.
            Without it the axis goes through the picture's middle, and from ten points on one term
            of distortion is fitted.
        focal_px: in the picture's rows, where pixels are not square.
        lens: "plain" or "fisheye". By default, the one that the points show.
        aspect: the picture's true width over its height. By default pixels are square.
    """
    if not (fewest := 4 if known or focal_px else 6) <= len(pixels) <= MAX_POINTS:
        raise InputError(
            f"it has {len(pixels)} points. Give from {fewest} to {MAX_POINTS}"
            + ("." if fewest == 4 else ", or from 4 if the focal length is known.")
        )
    _check_layout(pixels, points_m, size)
    middle_m = np.append(points_m[:, :2].mean(0), 0)  # map coordinates would cost precision
    given = pixels, points_m - middle_m, height_m
    lenses = [_Problem(*given, camera).best() for camera in known]
    lenses = lenses or _unknown_optics(given, size, focal_px, lens, aspect)
    first, last = lenses[0], lenses[-1]
    chosen = last if last.beats(first) else first
    _check_fit(chosen.camera, chosen.misses_px, height_m)
    tied = chosen is not last and not first.beats(last)
    doubtful = tied and not first.agrees_with(last)
    if height_m is None and not known and (doubtful or not chosen.focal_doubt < FOCAL_DOUBT):
        raise HeightNeeded(
            "these points do not settle the focal length. "
            "Measure how high the camera is above z = 0"
        )
    if doubtful or (tied and known):
        raise LensNeeded("these points fit a fisheye as well as a plain lens")
    camera = chosen.camera.in_world(np.eye(3), -middle_m)
    return Fit(camera, chosen.misses_px, chosen.problem.left_out_m(chosen.result.x))


def _check_fit(camera: Camera, misses_px: np.ndarray, height_m: float | None) -> None:
    worst = int(misses_px.argmax())
    if height_m is not None and abs(camera.centre_m[2] - height_m) > 0.1 + 0.05 * height_m:
        raise InputError(
            f"the points put the camera {camera.centre_m[2]:.1f} m high, not {height_m:g}. Check "
            "that both are in metres."
        )
    if misses_px[worst] > 0.012 * np.hypot(*camera.size):
        raise InputError(
            f"no camera fits these points{' at that height' if height_m else ''}: point "
            f"{worst + 1} is {misses_px[worst]:.0f} pixels off. Check it, and that x and y "
            "are not swapped. A very wide lens needs ten points or more."
        )
    if camera.pitch_deg > -70 and -camera.rotation[1, 2] < abs(camera.rotation[0, 2]):
        raise InputError(
            "people would not stand upright in this picture. Check that x_px and y_px are not "
            "swapped, and that y_px counts down from the top."
        )
