"""Where a volume error comes from: whose litres a prediction holds, and tables of that."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from crowdtool.bodies.skeleton import KEYPOINTS, PARTS
from crowdtool.evaluation import sizes
from crowdtool.evaluation.scores import error_scores
from crowdtool.structures import People, Prediction

REACH = 0.25  # of a person's size: litres further from them than this are not theirs
LEAST_REACH_PX = 8.0
MOST_BLUR_PX = 8.0  # a head that draws no target map still has a codec, with a wide default
MISSED_BELOW = 0.25  # of a person's true litres
HIDDEN_BINS = (0, 10, 30, 50, 70)  # percent
_HIDDEN_NAMES = sizes.bin_names(HIDDEN_BINS, "%")
_PART_OF = np.array([PARTS.index(part) for part in KEYPOINTS.values()])
_CAUSES = {"missed_l": "Missed people", "invented_l": "Invented people", "size_l": "Body size"}
_BY_CAUSE = "Volume error by cause (litres per frame)"
NOTES = {  # for a report, by the title of the table
    _BY_CAUSE: "The predicted litres are divided among the true people near them. A person who "
    f"gets less than {MISSED_BELOW:.0%} of their volume is missed, and litres near no one are "
    "invented. The error in body size is that of everyone else. The three biases add up."
}


class MapStyle(NamedTuple):
    """How a model's targets are drawn. See `DensityCodec`."""

    on_parts: bool = False  # or else on heads
    sigma: float = 1.0  # cells
    radius: int | None = None


def share_map(
    litres: np.ndarray, at: np.ndarray, amounts: np.ndarray, reach: np.ndarray, style: MapStyle
) -> np.ndarray:
    """(K,) the litres of a map that belong to each of K points. Lengths are in cells.

    Where the points' Gaussians reach, a cell is divided as they divide it, so a perfect map gives
    every point its own amount. Any other cell goes to the nearest point, if within its `reach`.
    """
    radius = int(np.ceil(3 * style.sigma)) if style.radius is None else style.radius
    last = np.subtract(litres.shape[::-1], 1)[:, None]
    window = np.floor(at).astype(int)[..., None] + np.arange(-radius, radius + 1)
    bells = np.exp(-0.5 * ((window + 0.5 - at[..., None]) / style.sigma) ** 2)
    bells *= (window >= 0) & (window <= last)
    bells /= bells.sum(2, keepdims=True).clip(min=1e-300)
    x, y = window.clip(0, last).transpose(1, 0, 2)
    cells = y[:, :, None] * litres.shape[1] + x[:, None]
    drawn = amounts[:, None, None] * bells[:, 1, :, None] * bells[:, 0, None]
    truth = np.bincount(cells.ravel(), drawn.ravel(), litres.size)
    shares = (drawn / truth[cells].clip(min=1e-300) * litres.ravel()[cells]).sum((1, 2))
    # The rest is summed in blocks first, since a full-size map has millions of cells.
    rest, step = litres * (truth == 0).reshape(litres.shape), max(int(style.sigma), 1)
    for axis in 0, 1:
        rest = np.add.reduceat(rest, np.arange(0, rest.shape[axis], step), axis)
    blocks = np.argwhere(rest)
    distances, nearest = KDTree(at).query((blocks[:, ::-1] + 0.5) * step)
    near = distances <= reach[nearest]
    return shares + np.bincount(nearest[near], rest[tuple(blocks[near].T)], len(at))


def share_points(
    litres: np.ndarray, found_at: np.ndarray, true_at: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """(N,) the litres of the predicted person who is paired with each true one, or 0."""
    costs = (cdist(true_at, found_at) / reach[:, None]).clip(max=1)
    true, found = linear_sum_assignment(costs)
    return np.bincount(true, litres[found] * (costs[true, found] < 1), len(true_at))


def _from_map(
    people: Any, litres: np.ndarray, cell: float, reach: np.ndarray, style: MapStyle
) -> np.ndarray:
    at, amounts = people.keypoints_px, people.keypoint_volume_l
    if not style.on_parts:
        at, amounts = people.head_px[:, None], amounts.sum(1, keepdims=True)
    shares, held = np.zeros(amounts.shape), amounts > 0
    own_reach = reach[held.nonzero()[0]] / cell
    shares[held] = share_map(litres, at[held] / cell, amounts[held], own_reach, style)
    return shares


def _attributed(people: Any, found: Prediction, total_l: float, style: MapStyle) -> np.ndarray:
    """(N, J) the predicted litres on each keypoint, or (N, 1) for a model without body parts."""
    boxes: Any = sizes.boxes_px(people)
    reach = (REACH * sizes.long_sides(boxes)).clip(min=LEAST_REACH_PX)
    points, litres = found.points, found.point_volume_l
    if found.heat is not None:
        # A model with a total but no map of litres has them where it has its people.
        cells = (found.heat if found.volume_density is None else found.volume_density).astype(float)
        cells *= total_l / (cells.sum() or 1)
        style = style._replace(sigma=min(style.sigma, MOST_BLUR_PX / found.cell))
        if style.on_parts or points is None or not len(points):
            return _from_map(people, cells, found.cell, reach, style)
        # Its own points say whom it has found. Otherwise a neighbour's litres would hide a miss.
        own_reach = reach[KDTree(people.head_px).query(points)[1]] / found.cell
        litres = share_map(cells, points / found.cell, np.ones(len(points)), own_reach, style)
    assert points is not None
    if litres is None:
        litres = np.full(len(points), total_l / max(len(points), 1))
    if found.box_px is None:
        return share_points(litres, points, people.head_px, reach)[:, None]
    # A detector's point may be anywhere in its box.
    return share_points(litres, found.box_px.mean(1), boxes.mean(1), reach)[:, None]


def measure_errors(
    people: People, found: Prediction, total_l: float, style: MapStyle, scale: np.ndarray
) -> dict[str, Any]:
    """One frame's error by cause, and sums over its people by group. Sizes are divided by `scale`.

    The three causes add up to `total_l` less the true volume.
    """
    assert people.keypoint_volume_l is not None
    own: Any = people[people.keypoint_volume_l.sum(1) > 0]
    if not len(own):
        return {"missed_l": 0.0, "invented_l": total_l, "size_l": 0.0}
    shares = _attributed(own, found, total_l, style)
    true_l, found_l = own.keypoint_volume_l.sum(1), shares.sum(1)
    missed, errors = found_l < MISSED_BELOW * true_l, found_l - true_l
    columns = missed, true_l, errors, np.abs(errors), np.abs(errors) * ~missed
    boxes: Any = sizes.boxes_px(own)
    size_bins = sizes.bin_of(sizes.long_sides(boxes / scale), sizes.SIZE_BINS_PX)
    frame = {
        "missed_l": float(errors[missed].sum()),
        "invented_l": total_l - float(found_l.sum()),
        "size_l": float(errors[~missed].sum()),
        "by_size": sizes.group_sums(size_bins, sizes.SIZE_NAMES, *columns),
    }
    if own.hidden_share is not None:
        hidden_bins = sizes.bin_of(100 * own.hidden_share, HIDDEN_BINS)
        frame["by_occlusion"] = sizes.group_sums(hidden_bins, _HIDDEN_NAMES, *columns)
    if shares.shape[1] == len(KEYPOINTS):
        in_part = np.eye(len(PARTS))[_PART_OF]
        true_l, found_l = (x[~missed] @ in_part for x in (own.keypoint_volume_l, shares))
        person, part = true_l.nonzero()  # a part outside the frame holds nothing
        errors = (found_l - true_l)[person, part]
        frame["by_part"] = sizes.group_sums(part, PARTS, true_l[person, part], errors, abs(errors))
    return frame


def error_tables(frames: Sequence[dict[str, Any]], people: Sequence[int]) -> dict[str, sizes.Rows]:
    """From each frame's `measure_errors`, and its number of people."""
    errors = {name: np.array([frame[key] for frame in frames]) for key, name in _CAUSES.items()}
    errors["All"] = np.sum([*errors.values()], 0)
    causes = {name: error_scores(0 * own, own, people) for name, own in errors.items()}

    def sums(key: str, names: Sequence[str]) -> Any:
        return sizes.pooled((frame.get(key, {}) for frame in frames), names).items()

    def by_person(label: str, key: str, names: Sequence[str]) -> sizes.Rows:
        return [
            {label: name, "people": round(n), "missed": missed / n, "mean_truth": true_l / n}
            | {"bias": bias / n, "mae_if_found": found / (n - missed) if n > missed else None}
            | {"mae": error / n}
            for name, (n, missed, true_l, bias, error, found) in sums(key, names)
        ]

    return {
        _BY_CAUSE: [
            {"cause": name} | {key: scores[key] for key in ("bias", "mae", "pp_mae")}
            for name, scores in causes.items()
        ],
        "Volume error by body part (litres per found person)": [
            {"part": name, "people": round(n), "mean_truth": true_l / n}
            | {"bias": bias / n, "mae": error / n}
            for name, (n, true_l, bias, error) in sums("by_part", PARTS)
        ],
        "Volume error by occlusion (litres per person)": by_person(
            "hidden", "by_occlusion", _HIDDEN_NAMES
        ),
        "Volume error by size in the picture (litres per person)": by_person(
            "size", "by_size", sizes.SIZE_NAMES
        ),
    }
