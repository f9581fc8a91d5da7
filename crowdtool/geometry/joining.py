"""Cameras that were each calibrated alone, moved onto one floor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.spatial.transform import Rotation

from crowdtool.errors import InputError
from crowdtool.geometry.camera import Camera
from crowdtool.geometry.sightings import HEAD_SHARE, POSE_M, Sightings
from crowdtool.geometry.uncertainty import deviations, nudged, on_level

_CELL_M, _TURNS = 0.25, 90  # of the search for a first placement
_MOST_PAIRS, _REACH_M = 20_000, 60.0
_FEWEST_SHARED = 12
_CLICK_PX = 2.0


class _Placed(NamedTuple):
    """Where one camera puts N people."""

    at_m: np.ndarray  # (N, 2)
    whiten: np.ndarray  # (N, 2, 2) from an offset in metres to one in standard deviations


def _placed(camera: Camera, people: Sightings) -> _Placed:
    """A head's direction is sure. Its distance is judged by size, by height and by the feet."""
    heads, feet, eye_m = camera.rays(people.head_px), camera.rays(people.foot_px), camera.centre_m
    level, foot_level = np.hypot(*heads[:, :2].T), np.hypot(*feet[:, :2].T)
    by_size_m = level * camera.scale_at(eye_m + heads)[0] / people.px_per_m
    # The other two are linear in the distance, which spares a division that fails at the horizon.
    slopes = np.stack([np.ones(len(people)), -heads[:, 2] / level, -feet[:, 2] / foot_level])
    drops_m = by_size_m, eye_m[2] - HEAD_SHARE * people.height_m, np.full(len(people), eye_m[2])
    foot_sd_m = people.foot_sd_px / people.px_per_m / foot_level
    sd = np.stack([people.scale_sd * by_size_m, np.full(len(people), 1.5 * POSE_M), foot_sd_m])
    sure = ((slopes / sd) ** 2).sum(0)
    range_m = (slopes * drops_m / sd**2).sum(0) / sure
    along = heads[:, :2] / level[:, None]
    across_sd_m = np.hypot(0.06, 1.5 / people.px_per_m)
    along_sd_m = np.hypot(across_sd_m, sure**-0.5)
    rows = along / along_sd_m[:, None], along[:, ::-1] * (-1, 1) / across_sd_m[:, None]
    return _Placed(eye_m[:2] + along * range_m[:, None], np.stack(rows, 1))


def _moved(camera: Camera, turn_rad: float, shift_m: np.ndarray) -> Camera:
    """Turned about the origin's vertical, and then shifted along the floor."""
    back = Rotation.from_euler("z", -turn_rad).as_matrix()
    return camera.in_world(back, -back @ np.append(shift_m, 0))


def _best_overlay(fixed: np.ndarray, moving: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The score, turn and shift at which most pairs of points, as complex numbers, coincide."""
    best = -np.inf, 0.0, np.zeros(2)
    side = 2 * int((abs(fixed).max() + abs(moving).max()) / _CELL_M + 8)
    for turn_rad in np.linspace(0, 2 * np.pi, _TURNS, endpoint=False):
        cells = (fixed - moving * np.exp(1j * turn_rad)) / _CELL_M + side / 2 * (1 + 1j)
        flat = cells.real.astype(int) * side + cells.imag.astype(int)
        votes = np.bincount(flat, minlength=side**2).reshape(side, side).astype(np.float32)
        # Any two crowds overlap somewhere, so only what stands out from its surroundings counts.
        near, around = (cv2.GaussianBlur(votes, (0, 0), sigma) for sigma in (1.3, 4.0))
        scores = (near - around) / np.sqrt(around + 0.02)
        if (score := float(scores.max())) > best[0]:
            at = np.unravel_index(scores.argmax(), scores.shape)
            best = score, float(turn_rad), (np.add(at, 0.5) - side / 2) * _CELL_M
    return best


def _overlay(
    fixed: tuple[Camera, Sightings], moving: tuple[Camera, Sightings]
) -> tuple[float, Camera]:
    """The moving camera in its best place, and how much better that is than chance."""
    pairs = np.nonzero(fixed[1].moment[:, None] == moving[1].moment)
    points = [(_placed(*view).at_m @ (1, 1j))[rows] for view, rows in zip((fixed, moving), pairs)]
    if len(points[0]) < _FEWEST_SHARED:
        return 0.0, moving[0]
    middles = [np.median(own.real) + 1j * np.median(own.imag) for own in points]
    offsets = np.array(points) - np.array(middles)[:, None]
    first, second = offsets[:, (abs(offsets) < _REACH_M).all(0)][:, :_MOST_PAIRS]
    score, turn_rad, shift_m = _best_overlay(first, second)
    chance = _best_overlay(first, second.conj())[0]  # no camera sees the floor mirrored
    shift = middles[0] - middles[1] * np.exp(1j * turn_rad)
    return score / chance, _moved(moving[0], turn_rad, np.add(shift_m, (shift.real, shift.imag)))


def _same_people(
    places: Sequence[_Placed], moments: Sequence[np.ndarray], slack_m: float
) -> np.ndarray:
    """A number for each sighting of each view in turn, shared by those of one person."""
    at_m, whiten = map(np.concatenate, zip(*places))
    spread = np.linalg.inv(whiten.mT @ whiten) + slack_m**2 / 2 * np.eye(2)
    view, moment = np.repeat(range(len(moments)), list(map(len, moments))), np.concatenate(moments)
    person = np.arange(len(view))
    for now in np.unique(moment):
        rows = np.flatnonzero(moment == now)
        for own in range(1, len(moments)):
            new, earlier = rows[view[rows] == own], rows[view[rows] < own]
            apart_m = (at_m[new, None] - at_m[earlier])[..., None]
            both = spread[new, None] + spread[earlier]
            squares = (apart_m.mT @ np.linalg.solve(both, apart_m))[..., 0, 0].clip(max=20)
            known, members = np.unique(person[earlier], return_inverse=True)
            cost = squares @ np.eye(len(known))[members] / np.bincount(members, None, len(known))
            row, col = linear_sum_assignment(cost.clip(max=7))
            person[new[row[cost[row, col] < 7]]] = known[col[cost[row, col] < 7]]
    return np.unique(person, return_inverse=True)[1]


def _disagreement(places: Sequence[_Placed], person: np.ndarray) -> np.ndarray:
    """(N, 2) of each sighting with the best position of its person, in standard deviations."""
    at_m, whiten = map(np.concatenate, zip(*places))
    sure, pulls = np.zeros((person.max() + 1, 2, 2)), np.zeros((person.max() + 1, 2, 1))
    np.add.at(sure, person, whiten.mT @ whiten)
    np.add.at(pulls, person, whiten.mT @ whiten @ at_m[..., None])
    return (whiten @ (at_m[..., None] - np.linalg.solve(sure, pulls)[person]))[..., 0]


def _extent_m(placed: _Placed) -> float:
    return float(np.linalg.det(np.cov(placed.at_m.T)) ** 0.25)


def _adjusted(camera: Camera, x: np.ndarray) -> Camera:
    """By a turn, a shift, and then so many of each of its own `deviations`."""
    own = replace(nudged(camera, x[3:] @ deviations(camera)), covariance=camera.covariance)
    return _moved(own, x[0], x[1:3])


def _refined(
    cameras: Sequence[Camera], seen: Sequence[Sightings]
) -> tuple[list[Camera], np.ndarray]:
    """Each also changes within its uncertainty: floors that must agree reveal focal lengths."""
    ends = np.cumsum([3 + len(deviations(camera)) for camera in cameras])
    is_own = np.concatenate([np.arange(n) >= 3 for n in np.diff(ends, prepend=0)])
    x, last = np.zeros(ends[-1]), dict[int, tuple[bytes, _Placed]]()

    def places(x: np.ndarray) -> list[_Placed]:
        for view, part in enumerate(np.split(x, ends[:-1])):  # a derivative moves only one camera
            if view not in last or last[view][0] != part.tobytes():
                last[view] = part.tobytes(), _placed(_adjusted(cameras[view], part), seen[view])
        return [placed for _, placed in last.values()]

    def residuals(x: np.ndarray, person: np.ndarray, sure: list[_Placed]) -> np.ndarray:
        # The weights and the floor's extent stay as they were, or a fit would gain by shrinking.
        pairs = list(zip(places(x), sure))
        grown = np.mean([_extent_m(now) / _extent_m(then) for now, then in pairs])
        at = [_Placed(now.at_m / grown, then.whiten) for now, then in pairs]
        off = _disagreement(at, person)
        # Neighbouring moments repeat their errors, so each counts for less than one.
        tamed = 0.5 * off / np.sqrt(1 + (off**2).sum(1, keepdims=True) / 8)
        return np.r_[tamed.ravel(), x[is_own], 1e3 * x[:3]]

    for slack_m in (0.7, 0.5, 0.3, 0.15):
        person = _same_people(sure := places(x), [own.moment for own in seen], slack_m)
        x = least_squares(residuals, x, args=(person, sure), max_nfev=5, x_scale="jac").x
    shared = np.split(np.bincount(person)[person] > 1, np.cumsum(list(map(len, seen)))[:-1])
    return list(map(_adjusted, cameras, np.split(x, ends[:-1]))), np.array(list(map(sum, shared)))


def join_by_people(
    views: Sequence[tuple[Camera, Sightings]], names: Sequence[str] | None = None
) -> list[Camera]:
    """From the people whom the cameras see at the same moments. The first camera gives the axes.

    Every camera is also corrected, within its `covariance`, so that their floors agree.
    """
    names = names or [f"camera {number + 1}" for number in range(len(views))]
    placed, offers, newest = {0: views[0][0]}, dict[int, tuple[float, Camera]](), 0
    while waiting := [number for number in range(len(views)) if number not in placed]:
        for number in waiting:
            offer = _overlay((placed[newest], views[newest][1]), views[number])
            offers[number] = max(offers.get(number, offer), offer, key=lambda one: one[0])
        newest = max(waiting, key=lambda number: offers[number][0])
        if offers[newest][0] < 1.25:
            raise InputError(
                f"The people of {' and '.join(names[n] for n in waiting)} match no one whom "
                f"{' or '.join(names[n] for n in placed)} sees at the same moments. Give "
                "recordings that start together and show the same floor, or two shared points."
            )
        placed[newest] = offers[newest][1]
    cameras, shared = _refined([placed[n] for n in range(len(views))], [own for _, own in views])
    if shared[least := int(shared.argmin())] < _FEWEST_SHARED:
        raise InputError(
            f"{names[least]} shares only {shared[least]} sightings with the others. Give "
            "longer recordings, or two shared points."
        )
    return cameras


def join_by_points(
    fixed: Camera, fixed_px: np.ndarray, camera: Camera, own_px: np.ndarray
) -> Camera:
    """`camera` on the floor of `fixed`, from (N, 2) pixels in each of the same points of floor."""
    if not len(fixed_px) == len(own_px) >= 2:
        raise InputError("Give the same two or more points of the floor in both cameras.")
    target, own = (on_level(*one)[:, :2] @ (1, 1j) for one in ((fixed, fixed_px), (camera, own_px)))
    if not np.isfinite([target, own]).all():
        raise InputError("A shared point lies above the horizon. Click points of the floor.")
    if min(points.std() for points in (target, own)) < 0.5:
        raise InputError("The shared points must be over a metre apart. Farther is better.")
    stretch = np.vdot(own - own.mean(), target - target.mean()) / own.var() / len(own)
    shift = target.mean() - own.mean() * stretch / abs(stretch)
    camera = _moved(camera, np.angle(stretch), np.array([shift.real, shift.imag]))
    sd_m = 0.03 + _CLICK_PX * abs(target - fixed.centre_m[:2] @ (1, 1j)) / fixed.intrinsics[1, 1]

    def residuals(x: np.ndarray) -> np.ndarray:
        off = (on_level(_adjusted(camera, x), own_px)[:, :2] @ (1, 1j) - target) / sd_m
        return np.nan_to_num(np.r_[off.real, off.imag, x[3:]], nan=100)

    joined = _adjusted(camera, least_squares(residuals, np.zeros(3 + len(deviations(camera)))).x)
    apart_m = abs(on_level(joined, own_px)[:, :2] @ (1, 1j) - target).max()
    if not (0.6 < abs(stretch) < 1 / 0.6 and apart_m < 0.3 + 0.1 * target.std()):
        raise InputError(
            f"The shared points are {2 * target.std():.1f} m apart in one camera and "
            f"{2 * own.std():.1f} m in the other, or do not form the same figure. Check that they "
            "are the same points, in the same order."
        )
    return joined
