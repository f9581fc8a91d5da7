"""The floor as a single-image model reads it: each camera alone, its people cast down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.polygons import inside_any
from crowdtool.geometry.uncertainty import Z_90, on_level
from crowdtool.monitoring.floor import HIDDEN, MASS_SPREAD, Maps
from crowdtool.readout.bodies import HEAD_M
from crowdtool.readout.intervals import TYPICAL_L
from crowdtool.readout.zones import in_cells
from crowdtool.structures import CrowdSample, Prediction

_HEAD_SPREAD_M = 0.12  # of the height of a standing adult's head
_SAME_HEAD_M = 0.3  # across the line of sight, within which two models have found one person
_BODY_M = 0.15  # over which a person is spread on the floor, as a standard deviation
_TO_DEVIATION = 1.25  # from an expected absolute error
_FAINTEST = 1e-5  # people in a cell


@dataclass(frozen=True)
class ViewMaps(Maps):
    """Its `uncertainty` is in people, at 90%, and its `margins` are not used.

    The layers are the squared errors that are each cell's own, the errors of count that all cells
    share, and those of the people's mean size.
    """

    DOUBTS: ClassVar[int] = 3

    def half_widths(self, weights: np.ndarray) -> tuple[float, float]:
        people, kg = (weights * self.people).sum(), (weights * self.kg).sum()
        own, shared, size = (weights * self.uncertainty).sum((1, 2)).clip(0)
        more = np.sqrt(own + shared**2)
        each_kg = (kg + 0.01 * TYPICAL_L) / (people + 0.01)
        return more, each_kg * np.sqrt(more**2 + size**2 + (Z_90 * MASS_SPREAD) ** 2 * people)

    def with_hidden(self, hidden: float = HIDDEN) -> Maps:
        """The share of hidden people was fitted for rigs, so here all of it is in doubt."""
        gain = 1 + hidden * self.occlusion()
        wider = gain * self.uncertainty
        wider[1] += (gain - 1) * self.people
        return replace(self, people=gain * self.people, kg=gain * self.kg, uncertainty=wider)


class Setting(NamedTuple):
    """What a site says of one camera's picture."""

    level_m: float  # of its floor
    blind: Sequence[np.ndarray] = ()  # polygons, in shares of its width and height


class _Cast(NamedTuple):
    """The N cells of a picture that hold anyone."""

    at_m: np.ndarray  # (N, 2) on the floor
    spread_m: np.ndarray  # (N,) the standard deviation of that
    amounts: np.ndarray  # (5, N) people, kg, and the uncertainty of `ViewMaps`
    people_m: np.ndarray  # (M, 2) where those stand who could be told apart


def _range_by_level(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """(2, N) how far heads are if they are at the usual height, and the spread of that."""
    range_m = np.linalg.norm(on_level(camera, pixels, HEAD_M) - camera.centre_m, axis=1)
    return np.outer((1, _HEAD_SPREAD_M / (abs(camera.centre_m[2] - HEAD_M) + 1e-3)), range_m)


def _range_by_size(camera: Camera, heads_px: np.ndarray, measured: Prediction) -> np.ndarray:
    """As `_range_by_level`, from the size of whoever was `measured` at each head."""
    ranges_m, bodies = _range_by_level(camera, heads_px), measured.bodies
    if bodies is not None and len(bodies.px_per_m):
        apart_px, rows = KDTree(measured.points).query(heads_px)
        at_1_m = camera.scale_at(camera.centre_m + camera.rays(heads_px))[0]
        spread = _TO_DEVIATION * bodies.scale_spread[rows]
        by_size_m = at_1_m / bodies.px_per_m[rows] * np.stack([np.ones(len(rows)), spread])
        ranges_m = np.where(apart_px < _SAME_HEAD_M * bodies.px_per_m[rows], by_size_m, ranges_m)
    return ranges_m


def _doubts(found: Any, margins: Sequence[float]) -> np.ndarray:
    """(3, h, w) a prediction's uncertainty as `ViewMaps` has it."""
    if found.bodies is not None:
        noise, bias = in_cells(found)[:2]
        own, shared = margins[0] ** 2 * noise, margins[1] * bias
    else:
        # `spread` grows as the power 0.75. These match it for the picture, and exceed it in parts.
        cells = found.uncertainty[0]
        root = np.sqrt(cells.sum() + 0.05)
        own, shared = margins[0] ** 2 * root / 2 * cells, margins[0] / np.sqrt(2 * root) * cells
    # What the volume's interval has beyond the count's is the error of the mean size.
    of_count = found.count_interval[1] / (found.count + 1e-9) - 1
    of_volume = found.volume_interval_l[1] / (found.volume_l + 1e-9) - 1
    size = np.sqrt(np.clip(of_volume**2 - of_count**2, 0, 1))
    return np.stack([own, shared, size * found.density])


def _on_cells(ground: Grid, at_m: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """(K, H, W) from (K, N) amounts at (N, 2) positions."""
    cols, rows = ground.to_cells(at_m).T
    extent = [(0, side) for side in ground.size]
    sums = (np.histogram2d(rows, cols, ground.size, extent, weights=own)[0] for own in amounts)
    return np.stack([cv2.GaussianBlur(own, (0, 0), _BODY_M / ground.cell) for own in sums])


class SingleViews:
    """Views that a single-image Gauge has read, each named by its `source`.

    A `model` that does not measure bodies needs a `measurer` that does, since a head's ray alone
    places it badly for a low camera.
    """

    def __init__(
        self,
        model: CrowdInferencer,
        measurer: CrowdInferencer | None,
        views: Sequence[CrowdSample],
        settings: Mapping[str, Setting],
    ) -> None:
        self.views = {view.source: view for view in views}
        self._found, self._casts = dict[str, Prediction](), dict[str, _Cast]()
        for name, view in self.views.items():
            assert view.camera is not None
            camera = view.camera.in_world(np.eye(3), (0, 0, settings[name].level_m))
            self._found[name] = found = model(view := replace(view, camera=camera))[0]
            measured = measurer(view)[0] if measurer else found
            blind_px = [corners * view.size[::-1] for corners in settings[name].blind]
            self._casts[name] = _cast(camera, found, measured, model, blind_px)

    def in_view(self, name: str) -> Prediction:
        return self._found[name]

    def on_floor(
        self, steepness: Mapping[str, np.ndarray], ground: Grid, edges: shapely.Geometry
    ) -> tuple[np.ndarray, np.ndarray]:
        """(5, H, W) people, kg and uncertainty, and the (M, 2) positions of some of the people.

        Each cell has the mean of the cameras that see it, by their (H, W) `steepness` there.
        Whoever stands near the `edges` of zones may be on their other side.
        """
        shares = np.array([own**2 for own in steepness.values()])
        shares /= shares.sum(0).clip(1e-9)
        layers, people_m = np.zeros((5, *ground.size)), []
        for index, (name, share) in enumerate(zip(steepness, shares)):
            cast = self._casts[name]
            own = _on_cells(ground, cast.at_m, cast.amounts)
            ways = shapely.shortest_line(shapely.points(cast.at_m), edges)
            wrong = 0.5 * np.exp(-np.sqrt(2) * shapely.length(ways) / cast.spread_m)
            # Twice, since half of what lies on an edge falls outside the zone.
            doubt = 2 * Z_90**2 * wrong * cast.amounts[:1]
            own[2] += _on_cells(ground, shapely.get_coordinates(ways)[1::2], doubt)[0]
            own[2] *= share  # independent errors average out over the cameras
            layers += share * own
            cells = ground.to_cells(cast.people_m)
            inside = ((cells >= 0) & (cells < ground.size[::-1])).all(1)
            cols, rows = cells[inside].astype(int).T
            people_m.append(cast.people_m[inside][shares.argmax(0)[rows, cols] == index])
        return layers, np.vstack(people_m)


def _cast(
    camera: Camera,
    found: Any,
    measured: Prediction,
    model: CrowdInferencer,
    blind_px: Sequence[np.ndarray],
) -> _Cast:
    """Each cell of the density map is as far from the camera as the nearest head."""
    rows, cols = np.nonzero(found.density > _FAINTEST)
    pixels, heads_px = (np.column_stack([cols, rows]) + 0.5) * found.cell, found.points
    ranges_m = _range_by_size(camera, heads_px, measured)
    people_m = (camera.centre_m + camera.rays(heads_px) * ranges_m[0, :, None])[:, :2]
    if len(heads_px):
        range_m, spread_m = ranges_m[:, KDTree(heads_px).query(pixels)[1]]
    else:
        range_m, spread_m = _range_by_level(camera, pixels)
    rays = camera.rays(pixels)[:, :2]
    maps = [found.density, model.kg_per_litre * found.volume_density]
    amounts: np.ndarray = np.vstack([maps, _doubts(found, model.margins)])[:, rows, cols]
    at_m = camera.centre_m[:2] + rays * range_m[:, None]
    spread_m = np.hypot(spread_m * np.hypot(*rays.T), _BODY_M)
    # A face on a screen has a size of its own, and could be cast onto any floor.
    placed = np.isfinite(range_m) & ~inside_any(blind_px, pixels)
    people_m = people_m[~inside_any(blind_px, heads_px)]
    return _Cast(at_m[placed], spread_m[placed], amounts[:, placed], people_m)
