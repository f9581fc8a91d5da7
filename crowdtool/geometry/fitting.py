"""A camera from points of the floor whose place is known, in the picture and in metres."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.camera_file import described
from crowdtool.geometry.lenses import FisheyeLens
from crowdtool.geometry.resection import Problem, Solved
from crowdtool.geometry.uncertainty import on_level

MAX_POINTS = 200
FOCAL_DOUBT = 0.04  # above this share, even exact marks leave the focal length ill-determined
DECISIVE = 9.0  # in chi-squared: one camera fits better than another by three standard deviations
APART_M, HEAD_M = 0.15, 1.7  # two cameras differ if they put a head this far apart on the floor
ROUGHEST_M, ROUGHEST_SHARE = 1.0, 0.3  # of marks; the share is of their distance from their middle
_FALSE_BLAME = 0.005  # the chance that one of equally rough marks is taken for a blunder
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
    camera: Camera  # with its covariance
    misses_px: np.ndarray  # (N,) of each point, under that camera
    left_out_m: np.ndarray  # (N,) on the floor, under a camera fitted without that point
    marks_error_m: float  # the standard deviation of each of the marks' coordinates, as estimated

    def fields(self) -> dict[str, Any]:
        """Those of its camera file."""
        return described(self.camera) | {"error_m": round(float(self.left_out_m.mean()), 3)}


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


def _best(solved: Sequence[Solved]) -> Solved:
    return min(solved, key=lambda one: one.squares)


def _alike(solved: Sequence[Solved]) -> list[Solved]:
    """With the marks as rough as the best of them finds, so that they can be compared."""
    rough_m = _best(solved).reweighted().problem.rough_m
    return [one.with_roughness(rough_m) for one in solved]


def _beats(one: Solved, other: Solved) -> bool:
    return other.squares - one.squares > DECISIVE


def _agree(one: Solved, other: Solved) -> bool:
    """On where people stand who are seen above the marks, as far as those are known."""
    heads_m = one.problem.points_m + np.array([0, 0, HEAD_M])
    found_m = on_level(other.camera, one.camera.project(heads_m)[0], heads_m[:, 2])
    apart_m = np.linalg.norm(found_m - heads_m, axis=1).mean()
    return bool(apart_m < APART_M + 3 * one.problem.rough_m)


def _lenses_of_best_shape(by_shape: dict[str, list[Solved]], squeezed: bool) -> list[Solved]:
    """The first shape is the picture's own. A level camera's floor alone fits any shape."""
    best = {name: _best(solved) for name, solved in by_shape.items()}
    sharp = any(one.squares < 3**2 * one.problem.spare for one in best.values())  # within 3 pixels
    own, *_ = best = dict(zip(best, _alike([*best.values()])))
    winner = min(best, key=lambda name: best[name].squares)
    if squeezed:
        if all(_beats(best[winner], best[name]) for name in best if name != winner):
            return by_shape[winner]
        raise ShapeNeeded(
            f"pictures of {own} are often squeezed, and these points do not show by how much"
        )
    if sharp and _beats(best[winner], best[own]):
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
) -> list[Solved]:
    """The best camera with each kind of lens, the plain one first."""
    kinds, free = (
        [lens == "fisheye"] if lens else [False, True],
        (not focal_px, len(given[0]) >= 10),
    )

    def solved(aspect: float) -> list[Solved]:
        guesses = (_guess(size, aspect, focal_px or size[1], fisheye) for fisheye in kinds)
        return [Problem(*given, guess, *free).best() for guess in guesses]

    own = solved(aspect or size[1] / size[0])
    squeezed = size[::-1] in _SQUEEZED
    if aspect or not (squeezed or _best(own).squares > DECISIVE):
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
    """From (N, 2) pixels and (N, 3) positions, which may be as rough as a map's.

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
    in_pixels = [Problem(*given, camera, known_lens=True).best() for camera in known]
    in_pixels = in_pixels or _unknown_optics(given, size, focal_px, lens, aspect)
    lenses = _alike(in_pixels)
    first, last = lenses[0], lenses[-1]
    chosen = (last if _beats(last, first) else first).reweighted()
    others = [chosen.problem.without(i).solve(chosen.x) for i in range(len(pixels))]
    _check_fit(_best(in_pixels), chosen, others)
    tied = len(lenses) > 1 and not (_beats(first, last) or _beats(last, first))
    doubtful = tied and not _agree(first, last)
    if_exact = chosen._replace(problem=chosen.problem._replace(rough_m=0.0))
    if height_m is None and not known and (doubtful or not if_exact.focal_doubt < FOCAL_DOUBT):
        raise HeightNeeded(
            "these points do not settle the focal length. "
            "Measure how high the camera is above z = 0"
        )
    if doubtful or (tied and known):
        raise LensNeeded("these points fit a fisheye as well as a plain lens")
    left_out_m = [_off_m(other, chosen.problem, i) for i, other in enumerate(others)]
    camera = chosen.uncertain_camera().in_world(np.eye(3), -middle_m)
    return Fit(camera, chosen.misses_px, np.array(left_out_m), chosen.problem.rough_m)


def _off_m(solved: Solved, problem: Problem, mark: int) -> float:
    """How far from its place a camera sees one mark. Above the horizon counts as a kilometre."""
    point_m = problem.points_m[mark]
    found_m = on_level(solved.camera, problem.pixels[[mark]], point_m[2])
    return float(np.fmin(np.linalg.norm(found_m - point_m), 1e3))


def _stands_out(whole: Solved, rest: Solved, suspects: int) -> bool:
    """Whether what `rest` leaves out misses by far more than all that it keeps, by an F-test."""
    left_out, spare = whole.problem.spare - rest.problem.spare, rest.problem.spare
    added = whole.with_roughness(rest.problem.rough_m).squares - rest.squares
    return bool(fdtrc(left_out, spare, max(added, 0) / left_out) < _FALSE_BLAME / suspects)


def _is_only_bent(solved: Solved) -> bool:
    """Whether distortion that was not fitted explains the misses, as of a mark in a corner."""
    exact = solved.problem._replace(rough_m=0.0)
    bent, start = exact.with_distortion(solved.x)
    return bent.solve(start).squares < 3 * exact.spare


def _check_height(solved: Solved, coarse: bool) -> None:
    if (height_m := solved.problem.height_m) is None:
        return
    free = solved.problem._replace(height_m=None).solve(solved.x).reweighted()
    slack_m = 0.1 + 0.05 * height_m
    pulled = abs(solved.x[5] - height_m) > slack_m
    if pulled or (coarse and abs(free.x[5] - height_m) > slack_m and _stands_out(solved, free, 1)):
        raise InputError(
            f"the points put the camera {free.x[5]:.1f} m high, not {height_m:g}. Check that both "
            "are in metres."
        )


def _check_marks(solved: Solved, others: Sequence[Solved], coarse: bool) -> None:
    """Marks that are all somewhat off are rough. One that is far more off is a blunder."""
    problem = solved.problem
    worst = int(np.argmin([other.squares for other in others]))
    reach_m = (problem.points_m[:, :2].var(0).sum()) ** 0.5
    faulty = coarse and problem.rough_m > min(ROUGHEST_M, ROUGHEST_SHARE * reach_m)
    hint = "A very wide lens needs ten points or more."
    if others[worst].problem.spare < 3:
        faulty, hint = coarse, "Rough positions need six points or more."
    else:
        rest = others[worst].reweighted()
        grave = coarse or _off_m(rest, problem, worst) > ROUGHEST_M
        if grave and _stands_out(solved, rest, len(others)) and not _is_only_bent(solved):
            raise InputError(
                f"point {worst + 1} disagrees with the others, which put it "
                f"{_off_m(rest, problem, worst):.1f} m from its stated place. Check it. {hint}"
            )
    if faulty:
        raise InputError(
            f"no camera fits these points{' at that height' if problem.height_m else ''}: they are "
            f"about {problem.rough_m:.1f} m off, and point {worst + 1} most. Check it, and that x "
            f"and y are not swapped. {hint}"
        )


def _check_fit(in_pixels: Solved, solved: Solved, others: Sequence[Solved]) -> None:
    """`in_pixels` takes the marks as exact, and each of `others` is fitted without one of them."""
    camera = solved.camera
    coarse = bool(in_pixels.misses_px.max() > 0.012 * np.hypot(*camera.size))
    _check_height(solved, coarse)
    _check_marks(solved, others, coarse)
    if camera.pitch_deg > -70 and -camera.rotation[1, 2] < abs(camera.rotation[0, 2]):
        raise InputError(
            "people would not stand upright in this picture. Check that x_px and y_px are not "
            "swapped, and that y_px counts down from the top."
        )
