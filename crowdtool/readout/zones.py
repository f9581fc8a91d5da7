"""The people in parts of one picture. A zone holds those whose feet stand in it.

Each cell of the density map is moved to the floor as the nearest person's head is to their feet.
So no one is counted twice, and zones that share out the floor share out the count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.polygons import inside_any, traced
from crowdtool.geometry.uncertainty import Z_90, area_spread, on_level
from crowdtool.readout.bodies import HEAD_M
from crowdtool.readout.intervals import TYPICAL_L, Estimate
from crowdtool.readout.people import CELLS_PER_BLOCK, count_bounds, nearest_point
from crowdtool.structures import Bodies, Prediction

LEAST_SEEN = 0.5  # of a zone's floor; with less, it has no density
_SAMPLES = 60  # along each side of a zone, to find how much of it is seen
_FAR_PX = 1e7
_NO_ONE = 1e-6  # people in a cell, by which a block without people shares out its uncertainty


@dataclass(frozen=True)
class ZoneReading:
    """The area needs a camera, and a zone that lies wholly below its horizon."""

    corners_px: np.ndarray
    members: np.ndarray  # (M,) whether each of the prediction's people is in it
    count: Estimate
    volume_l: Estimate
    seen_share: float  # of its floor, on which a person's head would show
    area_m2: float | None = None
    area_spread: float = 0.0  # as in `geometry.uncertainty`

    @property
    def area(self) -> Estimate | None:
        if self.area_m2 is None:
            return None
        return Estimate(self.area_m2, self.area_m2, self.area_m2).widened(self.area_spread)

    def per_m2(self, total: Estimate) -> Estimate | None:
        if self.area_m2 is None or self.seen_share < LEAST_SEEN:
            return None
        return total.times(1 / self.area_m2).widened(self.area_spread)


def _centres_px(found: Prediction) -> np.ndarray:
    """(h, w, 2) of the cells of its maps."""
    assert found.density is not None
    rows, cols = np.indices(found.density.shape, np.float32)
    return (np.stack([cols, rows], 2) + 0.5) * np.float32(found.cell)


def _in_blocks(cells: np.ndarray) -> np.ndarray:
    for axis, length in enumerate(cells.shape):
        cells = np.add.reduceat(cells, np.arange(0, length, CELLS_PER_BLOCK), axis)
    return cells


def in_cells(found: Prediction) -> np.ndarray:
    """(3, h, w) the maps of uncertainty, with each block's shared out as its people are."""
    assert found.density is not None and found.uncertainty is not None
    people = found.density + np.float32(_NO_ONE)
    rows, cols = np.indices(people.shape) // CELLS_PER_BLOCK
    return people * (found.uncertainty / _in_blocks(people))[:, rows, cols]


def _uncertainty_in(found: Prediction, cells: np.ndarray) -> np.ndarray:
    """The maps of uncertainty, with as much of each block as those cells hold of its people."""
    assert found.density is not None and found.uncertainty is not None
    people = found.density + np.float32(_NO_ONE)
    return found.uncertainty * (_in_blocks(people * cells) / _in_blocks(people))


def _totals(
    found: Prediction, cells: np.ndarray, margins: Sequence[float], doubt: float = 0.0
) -> tuple[Estimate, Estimate]:
    """The people and litres in some cells. `doubt` is a further half-width, in people."""
    assert found.density is not None and found.volume_density is not None and found.bodies
    count, litres = (
        float(own[cells].sum(dtype=np.float64)) for own in (found.density, found.volume_density)
    )
    sums = _uncertainty_in(found, cells).sum((1, 2), dtype=np.float64)
    reach = np.hypot(np.subtract(count_bounds(count, sums, margins), count), doubt)
    each_l = litres / count if count > 0 else TYPICAL_L
    return _around(count, reach), _around(litres, each_l * _with_size(found, count, reach, margins))


def _with_size(
    found: Prediction, count: float, reach: np.ndarray, margins: Sequence[float]
) -> np.ndarray:
    """A count's reach under and over, with the error of those people's mean size."""
    assert found.bodies is not None
    if not len(found.bodies.volume_l):
        return reach
    # The crowd's spread has averaged out its people's own errors further than a part of it can.
    own = float(np.mean(found.bodies.volume_spread**2))
    more = own * count * max(1 - count / (found.count or 1), 0)
    return np.hypot(reach, margins[3] * np.sqrt((count * found.bodies.crowd_spread) ** 2 + more))


def _around(value: float, reach: np.ndarray) -> Estimate:
    under, over = reach.tolist()
    return Estimate(value, max(value - under, 0.0), value + over)


def without(
    found: Prediction, ignore_px: Sequence[np.ndarray], margins: Sequence[float]
) -> Prediction:
    """With no one whose head shows in those polygons."""
    assert found.density is not None and found.volume_density is not None and found.bodies
    heads = found.columns["points"]
    cells, kept = (~inside_any(ignore_px, at) for at in (_centres_px(found), heads))
    count, litres = _totals(found, cells, margins)
    columns = {k: v[kept] for k, v in vars(found.bodies).items() if isinstance(v, np.ndarray)}
    return replace(
        found,
        **{name: column[kept] for name, column in found.columns.items()},
        bodies=replace(found.bodies, **columns),
        count=count.value,
        count_interval=(count.low, count.high),
        volume_l=litres.value,
        volume_interval_l=(litres.low, litres.high),
        density=found.density * cells,
        volume_density=found.volume_density * cells,
        uncertainty=_uncertainty_in(found, cells),
        seen=found.seen | ~cells,
    )


def _open_sides(outline: shapely.Polygon, size: tuple[int, int]) -> np.ndarray:
    """(2, 2) the least and the greatest x and y of a zone, where they are at the picture's edge.

    Feet beyond such a side are moved to just within it. Any other side is given as far away.
    """
    bounds, inwards = np.reshape(outline.bounds, (2, 2)), np.array([[1], [-1]])
    at_edge = np.abs(bounds - [(0, 0), size[::-1]]) <= 1
    return np.where(at_edge, bounds + 0.01 * inwards, -_FAR_PX * inwards)


def _doubt_at_edge(outline: shapely.Polygon, bodies: Bodies, sides: np.ndarray) -> float:
    """The half-width, in people, from feet that may be on the other side of a zone's edge."""
    edge = outline.boundary & shapely.box(*sides.ravel())
    if edge.is_empty:
        return 0.0
    distance_px = shapely.distance(edge, shapely.points(bodies.foot_px.clip(*sides)))
    wrong = 0.5 * np.exp(-np.sqrt(2) * distance_px / bodies.foot_spread_px.clip(1e-3))
    return float(Z_90 * np.sqrt(wrong.sum()))


def _spread_over(outline: shapely.Polygon) -> np.ndarray:
    """(N, 2) points that each stand for an equal part of it."""
    low, high = np.reshape(outline.bounds, (2, 2))
    points = low + (np.indices((_SAMPLES, _SAMPLES)).reshape(2, -1).T + 0.5) / _SAMPLES * (
        high - low
    )
    points = points[shapely.contains_xy(outline, *points.T)]
    return points if len(points) else shapely.get_coordinates(outline.representative_point())


def _heads_over(feet_px: np.ndarray, found: Prediction) -> np.ndarray:
    """Where the heads of people who stood there would be, to judge by those who were found.

    On a level floor the step from feet to head is close to linear in the feet's position.
    """
    assert found.bodies is not None
    known_px, heads_px = found.bodies.foot_px, found.columns["points"]
    if not len(known_px):
        return feet_px
    middle_px, steps_px = known_px.mean(0), heads_px - known_px
    step_px, off_px = steps_px.mean(0), known_px - middle_px
    # A few people close together say nothing of the slope.
    prior = (step_px @ step_px + 1) * np.eye(2)
    slope = np.linalg.solve(off_px.T @ off_px + prior, off_px.T @ (steps_px - step_px))
    return feet_px + step_px + (feet_px - middle_px) @ slope


def _floor(camera: Camera | None, corners_px: np.ndarray) -> shapely.Polygon | None:
    if camera is None:
        return None
    with np.errstate(all="ignore"):  # a lens model may have no ray for a corner
        edge_m = on_level(camera, edge_px := traced(corners_px))
        reached = np.abs(camera.project(edge_m)[0] - edge_px).max() < 1
    return shapely.Polygon(edge_m[:, :2]) if reached else None


def _shares_seen(
    found: Prediction, heads_px: np.ndarray, framed: np.ndarray, ignore_px: Sequence[np.ndarray]
) -> tuple[float, float]:
    """Of the places where heads could be: those that the model looks at, and those it can read."""
    assert found.seen is not None
    heads_px = heads_px[framed & ~inside_any(ignore_px, heads_px)]
    cols, rows = (heads_px // found.cell).clip(0, np.subtract(found.seen.shape, 1)[::-1]).T
    read = found.seen[rows.astype(int), cols.astype(int)]
    return len(read) / len(framed), float(read.sum() / len(framed))


def read_zones(
    found: Prediction,
    size: tuple[int, int],
    zones_px: Sequence[np.ndarray],
    margins: Sequence[float],
    camera: Camera | None = None,
    ignore_px: Sequence[np.ndarray] = (),
) -> list[ZoneReading]:
    """Read polygons of floor, in the pixels of a picture of that `size` and its `camera`.

    `found` has bodies, and is already `without` whoever is in `ignore_px`.
    """
    assert found.density is not None and found.bodies
    heads_px, cell_feet_px = found.columns["points"], _centres_px(found)
    if len(heads_px):
        nearest = nearest_point(heads_px / found.cell, found.density.shape)
        cell_feet_px += (found.bodies.foot_px - heads_px).astype(np.float32)[nearest]
    readings = []
    for corners_px in zones_px:
        outline, floor = shapely.Polygon(corners_px), _floor(camera, corners_px)
        if camera is None or floor is None:
            sides, area_m2, spread = _open_sides(outline, size), None, 0.0
            over_px = _heads_over(_spread_over(outline), found)
            framed = Grid(size).contains(over_px)
        else:
            # Those whom the frame cuts off do not stand on its area, and would swell its density.
            sides = np.array([[-_FAR_PX] * 2, [_FAR_PX] * 2])
            area_m2, spread = floor.area, area_spread(camera, traced(corners_px))
            over_px, _, framed = camera.locate(np.insert(_spread_over(floor), 2, HEAD_M, 1))
        cells, members = (
            inside_any([corners_px], at.clip(*sides)) for at in (cell_feet_px, found.bodies.foot_px)
        )
        totals = _totals(found, cells, margins, _doubt_at_edge(outline, found.bodies, sides))
        looked_at, seen_share = _shares_seen(found, over_px, framed, ignore_px)
        # Floor on which no head could show may be as crowded as the rest. The maps of
        # uncertainty already allow for what is too dark or blurred.
        count, litres = (replace(t, high=t.high / max(looked_at, LEAST_SEEN)) for t in totals)
        readings.append(
            ZoneReading(corners_px, members, count, litres, seen_share, area_m2, spread)
        )
    return readings
