"""Keeping bodies apart, as they stand and as they walk.

A footprint is how far a posed, clothed body reaches in each of 16 directions. Two bodies cannot
touch if one of those directions separates their footprints.
"""

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from crowdtool.simulation.places.place import CELL_M, Place

_BEARINGS = np.arange(16) * np.pi / 8
_COS, _SIN = np.cos(_BEARINGS).astype(np.float32), np.sin(_BEARINGS).astype(np.float32)
_LEASH_M = 10.0  # walkers turn back this far from their start, so that a shot stays as full


@njit(cache=True, nogil=True, fastmath=True)
def footprints_m(vertices_m: np.ndarray) -> np.ndarray:
    """(N, 16) from (N, V, 3)."""
    reach = np.full((len(vertices_m), 16), -1e9, np.float32)
    for who in range(len(vertices_m)):
        own = reach[who]
        for v in range(vertices_m.shape[1]):
            x, y = vertices_m[who, v, 0], vertices_m[who, v, 1]
            for k in range(16):
                own[k] = max(own[k], x * _COS[k] + y * _SIN[k])
    return reach


@njit(cache=True, nogil=True, inline="always")
def _overlap(reach: np.ndarray, i: int, j: int, dx: float, dy: float) -> tuple[float, int]:
    """How far, and in which direction, j at (dx, dy) from i must move to be clear of it."""
    least, way = np.inf, 0
    for k in range(16):
        depth = reach[i, k] + reach[j, (k + 8) & 15] - dx * _COS[k] - dy * _SIN[k]
        if depth < least:
            least, way = depth, k
    return least, way


@njit(cache=True, nogil=True, inline="always")
def _is_free(free: np.ndarray, half_m: np.ndarray, x: float, y: float) -> bool:
    row, col = int((y + half_m[1]) / CELL_M), int((x + half_m[0]) / CELL_M)
    return 0 <= row < free.shape[0] and 0 <= col < free.shape[1] and free[row, col] > 0


@njit(cache=True, nogil=True)
def _push_apart(
    at: np.ndarray,
    reach: np.ndarray,
    fixed: np.ndarray,
    pairs: np.ndarray,
    free: np.ndarray,
    half_m: np.ndarray,
) -> None:
    stirred = np.full(len(at), -1)  # the last round in which each was pushed
    for round_ in range(60):
        for i, j in pairs:
            if max(stirred[i], stirred[j]) < round_ - 1:
                continue
            depth, way = _overlap(reach, i, j, at[j, 0] - at[i, 0], at[j, 1] - at[i, 1])
            if depth > 0:
                stirred[i] = stirred[j] = round_
                for who, step in ((i, -0.55 * depth - 0.001), (j, 0.55 * depth + 0.001)):
                    x, y = at[who, 0] + step * _COS[way], at[who, 1] + step * _SIN[way]
                    if not fixed[who] and _is_free(free, half_m, x, y):
                        at[who, 0], at[who, 1] = x, y


@njit(cache=True, nogil=True)
def _clear(at: np.ndarray, reach: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    kept = np.ones(len(at), np.bool_)
    for i, j in pairs:
        if (
            kept[i]
            and kept[j]
            and _overlap(reach, i, j, at[j, 0] - at[i, 0], at[j, 1] - at[i, 1])[0] > 0
        ):
            kept[j] = False
    return kept


def _pairs(position_m: np.ndarray, within_m: float) -> np.ndarray:
    return KDTree(position_m).query_pairs(within_m, output_type="ndarray")


def settle(
    position_m: np.ndarray, reach_m: np.ndarray, fixed: np.ndarray, place: Place
) -> tuple[np.ndarray, np.ndarray]:
    """New positions, and which people to keep so that no two footprints overlap."""
    wanted_m = position_m
    # Drawn back ever more weakly to where they want to be, people pack tighter than one push would.
    for pull in (0, 0.5, 0.3, 0.2, 0.1, 0.05, 0, 0):
        drawn_m = position_m + pull * (wanted_m - position_m)
        position_m = np.where(place.is_free(drawn_m)[:, None], drawn_m, position_m)
        _push_apart(position_m, reach_m, fixed, _pairs(position_m, 0.95), place.free, place.half_m)
    return position_m, _clear(position_m, reach_m, _pairs(position_m, 2.1 * reach_m.max(initial=0)))


@njit(cache=True, nogil=True)
def _step(
    now: np.ndarray,
    home_m: np.ndarray,
    reach: np.ndarray,
    speed: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    free: np.ndarray,
    half_m: np.ndarray,
    seconds: float,
) -> None:
    for i in range(len(now)):
        x, y, yaw, _, pace = now[i]
        if speed[i] == 0:
            now[i, 3] += 2.5 * seconds
            continue
        moved = 0.0
        for veer in (0.0, -0.5, 0.5, -1.0, 1.0):  # keeping to the right
            dx, dy = (
                speed[i] * seconds * np.cos(yaw + veer),
                speed[i] * seconds * np.sin(yaw + veer),
            )
            clear = (
                _is_free(free, half_m, x + dx, y + dy)
                and np.hypot(x + dx - home_m[i, 0], y + dy - home_m[i, 1]) < _LEASH_M
            )
            for j in others[starts[i] : starts[i + 1]]:
                clear = (
                    clear and _overlap(reach, i, j, now[j, 0] - x - dx, now[j, 1] - y - dy)[0] <= 0
                )
            if clear:
                now[i, 0], now[i, 1], moved = x + dx, y + dy, 1.0
                now[i, 2] += veer * min(4 * seconds, 1.0)
                break
        now[i, 2] -= (1 - moved) * 2.5 * seconds
        now[i, 3] += moved * 5.8 * seconds  # just under a full stride a second
        now[i, 4] = pace + (moved - pace) * min(5 * seconds, 1.0)


def walk(
    position_m: np.ndarray,
    yaw: np.ndarray,
    reach_m: np.ndarray,
    speed_m_s: np.ndarray,
    place: Place,
    fps: float,
    frames: int,
) -> np.ndarray:
    """(frames, N, 5): x, y, yaw, phase and pace. Walkers need round footprints, as they turn."""
    now, track = np.column_stack([position_m, yaw, 0 * yaw, 0 * yaw + 1]), []
    steps = int(np.ceil(10 / fps))  # of at most 0.1 s
    for _ in range(frames):
        track.append(now.copy())
        for _ in range(steps):
            pairs = _pairs(
                now[:, :2], 2.1 * reach_m.max(initial=0) + 0.2 * speed_m_s.max(initial=0)
            )
            pairs = np.vstack([pairs, pairs[:, ::-1]])
            pairs = pairs[np.argsort(pairs[:, 0])]
            starts, others = (
                np.searchsorted(pairs[:, 0], np.arange(len(now) + 1)),
                pairs[:, 1].copy(),
            )
            _step(
                now,
                position_m,
                reach_m,
                speed_m_s,
                starts,
                others,
                place.free,
                place.half_m,
                1 / fps / steps,
            )
    return np.stack(track)
