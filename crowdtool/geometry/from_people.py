"""A camera from the people in its pictures, who stand upright on one level floor.

How their size grows down the picture gives the horizon and the camera's height. The angle from
which each is seen, and how they lean towards a vanishing point, give the focal length.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.lenses import TsaiLens
from crowdtool.geometry.resection import TAPE_M
from crowdtool.geometry.sightings import HEAD_SHARE, Sightings
from crowdtool.geometry.uncertainty import Z_90, area_spread, on_level, with_covariance
from crowdtool.geometry.uprights import upright_misfits

FEWEST = 20  # people in different places
MOST_AREA_SPREAD = 0.3  # beyond it a camera is refused: its areas could be off by 60%
_STEEPEST_DEG = 68
_TAILS = 4.0  # of Student's distribution, so that a few who sit or are misread do no harm
_CLICK_PX = 1.5  # of a length between two clicks


class Length(NamedTuple):
    """A known distance along the floor."""

    ends_px: np.ndarray  # (2, 2)
    metres: float


class _Unknowns(NamedTuple):
    log_focal: Any  # over the picture's diagonal
    pitch_rad: Any  # below the horizon
    roll_rad: Any
    log_height: Any
    barrel: Any  # how far the lens draws the corners in, as a share of their distance
    # Errors that all of one camera's people share, and that no number of them averages away.
    scale: Any
    scale_trend: Any  # of log scale, per unit of it
    angle: Any  # as a share of it
    angle_trend: Any
    lean: Any  # as a share of the lean
    slope_x: Any  # of the floor, which is held level except to test that
    slope_y: Any


_SHARED, _FREE = _Unknowns._fields[5:10], 1e3
_USUAL = _Unknowns(np.log(0.9), 0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
_SPREADS = _Unknowns(0.7, _FREE, 0.2, _FREE, 0.06, 0, 0, 0, 0, 0, 1e-6, 1e-6)
_LEAST_ANGLE_RAD = 0.1  # an angle's error shrinks with it, but not to nothing


def _camera(x: _Unknowns, size: tuple[int, int], aspect: float) -> Camera:
    """Above the origin, looking along y. `aspect` is the picture's true width over its height."""
    (height, width), diagonal = size, np.hypot(aspect, 1)
    fy = np.exp(x.log_focal) * diagonal * height
    fx = fy * width / height / aspect
    intrinsics = np.array([[fx, 0, width / 2], [0, fy, height / 2], [0, 0, 1]])
    rotation = Rotation.from_euler("xz", [np.pi / 2 + x.pitch_rad, x.roll_rad]).as_matrix()
    lens = TsaiLens(float(4 * x.barrel * np.exp(2 * x.log_focal)))
    return Camera(size, intrinsics, rotation, -rotation[:, 2] * np.exp(x.log_height), lens)


def misfits(camera: Camera, people: Sightings, x: _Unknowns = _USUAL) -> np.ndarray:
    """(3, N) in standard deviations: each person's size, lean, and angle from above."""
    # The middle of a body stays put whether its person is tall or is misread as tall.
    body_px, eye_m = people.foot_px - people.head_px, camera.centre_m
    heads, middles = camera.rays(people.head_px), camera.rays(people.head_px + body_px / 2)
    log_scale = np.log(people.px_per_m)
    log_scale = log_scale - x.scale_trend * (log_scale - log_scale.mean())
    px_per_m, down = camera.scale_at(eye_m + heads)
    half_m, enlarged = HEAD_SHARE / 2 * people.height_m, np.exp(x.scale)
    to_middle_m = heads * (px_per_m / np.exp(log_scale))[:, None] - np.outer(half_m, (0, 0, 1))
    drop_m = np.linalg.norm(to_middle_m, axis=1) * (middles @ (x.slope_x, x.slope_y, -1))
    size = (drop_m / (eye_m[2] / enlarged - half_m) - 1) / people.scale_sd / (1 - x.scale_trend)

    lean_rad = np.arctan2(*down.T)
    lean_rad = lean_rad + x.lean * np.sin(lean_rad - np.median(lean_rad))
    lean = body_px[:, 0] * np.cos(lean_rad) - body_px[:, 1] * np.sin(lean_rad)

    above_rad = np.arcsin(-middles[:, 2])
    shared_rad = x.angle * (abs(above_rad.mean()) + _LEAST_ANGLE_RAD)
    read_rad = above_rad + shared_rad + x.angle_trend * (above_rad - above_rad.mean())
    angle = (people.above_rad - read_rad) / people.above_sd_rad
    return np.nan_to_num(np.stack([size, lean / people.foot_sd_px, angle]), nan=10.0)


@dataclass(frozen=True)
class _Problem:
    people: Sightings
    aspect: float
    height_m: float | None
    length: Length | None
    usual: _Unknowns
    spreads: _Unknowns
    edges_px: np.ndarray
    noise: Any = 1.0  # (3, 1) how much noisier the misfits are than the model says

    def camera(self, x: np.ndarray) -> Camera:
        return _camera(_Unknowns(*x), self.people.size, self.aspect)

    def measured(self, camera: Camera) -> list[float]:
        """The misfits of what the user measured."""
        found = []
        if self.height_m is not None:
            found.append((camera.centre_m[2] - self.height_m) / TAPE_M)
        if self.length is not None:
            ends_px, metres = self.length
            apart_m = np.linalg.norm(np.subtract(*on_level(camera, ends_px)))
            spread = np.hypot(TAPE_M / metres, _CLICK_PX / np.linalg.norm(np.subtract(*ends_px)))
            found.append(np.nan_to_num(np.log(apart_m / metres), nan=5.0) / spread)
        return found

    def residuals(self, x: np.ndarray) -> np.ndarray:
        camera = self.camera(x)
        off = misfits(camera, self.people, _Unknowns(*x)) / self.noise
        tamed = np.sign(off) * np.sqrt(
            self.people.weight * (_TAILS + 1) * np.log1p(off**2 / _TAILS)
        )
        edges = upright_misfits(camera, self.edges_px)
        return np.r_[tamed.ravel(), edges, (x - self.usual) / self.spreads, self.measured(camera)]

    def start(self, log_focal: float) -> np.ndarray:
        x = self.usual._replace(log_focal=log_focal, pitch_rad=np.median(self.people.above_rad))
        camera = self.camera(np.array(x))
        rays = camera.rays(self.people.head_px)
        drop_m = -rays[:, 2] * camera.scale_at(camera.centre_m + rays)[0] / self.people.px_per_m
        return np.array(x._replace(log_height=np.log(max(1.55 + np.median(drop_m), 1.3))))

    def solve(self, start: np.ndarray) -> Any:
        most = np.array(_Unknowns(4, 1.8, 1.6, 6, 0.5, 1, 0.6, 1, 1, 1, 2, 2))
        least = -np.array(_Unknowns(*most)._replace(log_focal=1.8, barrel=0.12, log_height=-0.1))
        return least_squares(
            self.residuals,
            start.clip(least + 1e-6, most - 1e-6),
            bounds=(least, most),
            x_scale=np.minimum(self.spreads, 0.2),
            ftol=1e-4,
            max_nfev=40,
        )


def shared_errors(true: Camera, people: Sightings) -> dict[str, tuple[float, float]]:
    """What all these people are off by under the true camera, each with its standard error."""

    def residuals(values: np.ndarray) -> np.ndarray:
        return misfits(true, people, _USUAL._replace(**dict(zip(_SHARED, values)))).ravel()

    fit = least_squares(residuals, np.zeros(5), bounds=(-1.5, 0.9), loss="cauchy", f_scale=2.0)
    noise = np.median(abs(fit.fun)) * 1.4826 * np.sqrt(np.diag(_covariance(fit)))
    return dict(zip(_SHARED, zip(fit.x.tolist(), noise.tolist())))


def _covariance(result: Any) -> np.ndarray:
    return np.linalg.inv(result.jac.T @ result.jac + 1e-9 * np.eye(len(result.x)))


def _refuse_layout(people: Sightings) -> None:
    if (count := people.weight.sum()) < FEWEST:
        raise InputError(
            f"The pictures show about {count:.0f} standing people in different places, and "
            f"{FEWEST} are needed. Add more pictures, or give a longer video."
        )
    if np.median(people.above_rad) > np.radians(_STEEPEST_DEG):
        raise InputError(
            "The people are seen from straight above, where their height does not show. Calibrate "
            "from marks on the floor, with the camera's height."
        )
    feet_m = (people.foot_px - people.foot_px.mean(0)) / np.median(people.px_per_m)
    across_m = feet_m @ np.linalg.svd(feet_m, full_matrices=False)[2][1]
    if np.subtract(*np.percentile(across_m, (90, 10))) < 0.3:
        raise InputError(
            "The people stand in one row, which does not show how the floor recedes. Add pictures "
            "with people nearer to the camera and farther from it."
        )


def _refuse_slope(problem: _Problem, level: Any) -> None:
    free = replace(problem, spreads=problem.spreads._replace(slope_x=0.3, slope_y=0.3))
    sloping = free.solve(level.x)
    slope_deg = np.degrees(np.arctan(np.hypot(*sloping.x[-2:])))
    if slope_deg > 10 and 2 * (level.cost - sloping.cost) > 16:
        raise InputError(
            f"The people do not stand on one level floor: it seems to rise by {slope_deg:.0f}°, as "
            "stands, stairs and slopes do. Leave those parts out with --ignore, or calibrate from "
            "marks with their heights."
        )


def _with_edges(problem: _Problem, by_people: Any) -> Any:
    """Edges fit many focal lengths by chance, so all that the people allow are tried first."""
    covariance = _covariance(by_people)
    steps = np.linspace(-3, 3, 41)
    tries = by_people.x + np.outer(steps, covariance[0] / np.sqrt(covariance[0, 0]))
    misfit = [upright_misfits(problem.camera(x), problem.edges_px, slack=1.5) for x in tries]
    return problem.solve(tries[np.argmin(np.square(misfit).sum(1) + steps**2)])


def camera_from_people(
    people: Sightings,
    height_m: float | None = None,
    length: Length | None = None,
    aspect: float | None = None,
    edges_px: np.ndarray | None = None,
) -> Camera:
    """The camera, with its `covariance`. It stands above the origin and looks along y.

    Args:
        height_m: of the camera above the floor, if that is known.
        aspect: the picture's true width over its height. By default pixels are square.
        edges_px: the picture's `straight_edges`, which sharpen the focal length.
    """
    if length is not None:
        ends_px = length.ends_px
        if len(ends_px) != 2 or (ends_px < 0).any() or (ends_px > people.size[::-1]).any():
            raise InputError("A known length needs two ends, which lie inside the picture.")
        if np.linalg.norm(np.subtract(*ends_px)) < 10:
            raise InputError("The ends of a known length must be at least 10 pixels apart.")
    _refuse_layout(people)
    usual, spreads = (
        own._replace(**{name: pair[which] for name, pair in people.shared_errors.items()})
        for which, own in enumerate((_USUAL, _SPREADS))
    )
    spreads = spreads._replace(scale=np.hypot(spreads.scale, people.mean_height_sd))
    aspect = aspect or people.size[1] / people.size[0]
    problem = _Problem(people, aspect, None, None, usual, spreads, np.zeros((0, 2, 2)))
    result = min(map(problem.solve, map(problem.start, (-0.4, 0.8))), key=lambda one: one.cost)
    off = misfits(problem.camera(result.x), people, _Unknowns(*result.x))
    problem = replace(problem, noise=(1.4826 * np.median(abs(off), 1, keepdims=True)).clip(1))
    result = problem.solve(result.x)
    if edges_px is not None and len(edges_px):
        result = _with_edges(problem := replace(problem, edges_px=edges_px), result)
    _refuse_slope(problem, result)
    if height_m is not None or length is not None:
        alone, problem = result, replace(problem, height_m=height_m, length=length)
        result = problem.solve(alone.x)
        if 2 * (result.cost - alone.cost) > 25:
            raise InputError(
                "The people's size does not agree with what you measured: by them the camera is "
                f"{problem.camera(alone.x).centre_m[2]:.1f} m high. Check that lengths are in "
                "metres and lie on the floor, and give the people's height if they are children."
            )
    camera = with_covariance(problem.camera, result.x, _covariance(result))
    if (spread := area_spread(camera, people.trodden_px(camera))) > MOST_AREA_SPREAD:
        raise InputError(
            f"The people leave areas uncertain by a factor of {np.exp(Z_90 * spread):.1f}. Add a "
            "length along the floor that runs away from the camera, or more people near and far."
        )
    return camera
