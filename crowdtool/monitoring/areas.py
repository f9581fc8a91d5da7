"""Zones that lie close together, read on one ground from the cameras that can see them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components

from crowdtool.geometry import Grid
from crowdtool.monitoring.cameras import Views
from crowdtool.monitoring.coverage import Coverage, GroundInView
from crowdtool.monitoring.floor import Maps
from crowdtool.monitoring.sight import Verdict
from crowdtool.monitoring.single_views import SingleViews, ViewMaps
from crowdtool.monitoring.site import MARGIN_M, Site
from crowdtool.monitoring.zones import LEAST_SEEN, Measure, ZoneCells

IN_STEP_S = 0.15  # in which a walker moves less than the width of a head
_AGREED = 1.1  # one camera may read this much more than all of them together


def split_site(site: Site) -> list[Site]:
    """A site for each group of neighbouring zones, so that no work is spent between groups."""
    boxes = [zone.outline.buffer(MARGIN_M).envelope for zone in site.zones.values()]
    touching = shapely.intersects(np.array(boxes)[:, None], boxes)
    count, groups = connected_components(touching, directed=False)
    zones = list(zip(site.zones.items(), groups))
    return [replace(site, zones=dict(z for z, g in zones if g == n)) for n in range(count)]


def _in_step(names: Sequence[str], taken_s: Mapping[str, float]) -> list[str]:
    """The most cameras whose pictures are of one moment; the newest, if there is a choice."""
    times_s = {name: taken_s.get(name, 0.0) for name in names}
    groups = (
        [name for name in names if 0 <= last_s - times_s[name] <= IN_STEP_S]
        for last_s in sorted(times_s.values(), reverse=True)
    )
    return max(groups, key=len, default=[])


def _kind(views: Views) -> type[Maps]:
    return ViewMaps if isinstance(views, SingleViews) else Maps


class Area:
    def __init__(self, site: Site, margins: Sequence[float], kg_per_litre: float) -> None:
        self.site, self.margins, self.kg_per_litre = site, margins, kg_per_litre
        self.ground = site.ground()
        self.cells = {name: ZoneCells(zone, self.ground) for name, zone in site.zones.items()}
        self._edges = shapely.union_all([zone.outline.boundary for zone in site.zones.values()])
        self._in_view = cache(
            lambda name, size: GroundInView(site.cameras[name], self.ground, size)
        )

    def coverages(self, verdicts: Mapping[str, Verdict]) -> dict[str, Coverage]:
        return {name: self._in_view(name, v.size).coverage(v) for name, v in verdicts.items()}

    def is_covered(self, coverage: Coverage) -> bool:
        """Whether something hides enough of a zone from a camera to make its reading unknown."""
        return any(
            cells.mean(coverage.hidden[cells.window]) > 1 - LEAST_SEEN
            for cells in self.cells.values()
        )

    def paint(self, maps: Maps, plan: np.ndarray, ground: Grid) -> None:
        """Write the people per m² that are seen into a `plan` of the whole site's `ground`."""
        left, top = ground.to_cells(np.array(self.ground.origin)).round().astype(int)
        part = plan[top:, left:][: self.ground.size[0], : self.ground.size[1]]
        fitting = maps.window(np.s_[: part.shape[0], : part.shape[1]])
        np.copyto(part, fitting.people / self.ground.cell**2, where=fitting.seen)

    def _read(
        self, views: Views, coverages: Mapping[str, Coverage], ground: Grid, window: tuple
    ) -> tuple[Maps, np.ndarray]:
        """Some cameras together, on the `window` of this area's ground that is `ground`."""
        sights = np.array([own.sight[(..., *window)] for own in coverages.values()])
        if isinstance(views, SingleViews):
            layers, found_m = views.on_floor(
                dict(zip(coverages, sights[:, 0])), ground, self._edges
            )
        else:
            found: Any = views.on_ground(list(coverages), ground)
            amounts = [found.density, self.kg_per_litre * found.volume_density]
            layers, found_m = np.vstack([amounts, found.uncertainty]), found.points
        seeing = sights[:, 0] > 0
        risk = (np.array([own.risk[window] for own in coverages.values()]) * seeing).sum(0)
        sight = sights.sum(0) * np.isfinite(layers).all(0)
        layers, risk = np.nan_to_num(layers, posinf=0), risk / seeing.sum(0).clip(1)
        return _kind(views)(layers[0], layers[1], layers[2:], self.margins, sight, risk), found_m

    def maps(
        self, views: Views, coverages: Mapping[str, Coverage], taken_s: Mapping[str, float]
    ) -> tuple[Maps, np.ndarray, list[str]]:
        """The floor, the people's positions on it, and the cameras that were read together.

        The model takes a view in which no one shows as a vote for empty floor. So a camera that is
        partly covered, or out of step, is read alone, for the floor that no other sees.
        """
        coverages = {name: own for name, own in coverages.items() if own.sight[0].any()}
        together = _in_step(
            [n for n, own in coverages.items() if not self.is_covered(own)], taken_s
        )
        groups = [together] * bool(together) + [
            [name] for name in coverages if name not in together
        ]
        maps, positions_m = _kind(views).blank(self.ground.size, self.margins), np.zeros((0, 2))
        for names in groups:
            new = np.any([coverages[name].sight[0] > 0 for name in names], 0) & ~maps.seen
            if any(cells.mean(new[cells.window]) for cells in self.cells.values()):
                own, found_m = self._read(
                    views, {n: coverages[n] for n in names}, self.ground, np.s_[:, :]
                )
                cols, rows = self.ground.to_cells(found_m).astype(int).T
                positions_m = np.vstack([positions_m, found_m[new[rows, cols]]])
                maps = maps.filled(own)
        return maps, positions_m, together

    def _best_alone(self, views: Views, coverages: Mapping[str, Coverage], zone: str) -> Maps:
        """One zone's own window, from the camera that looks down on it best."""
        cells, reach = self.cells[zone], round(MARGIN_M / self.ground.cell)
        name = max(
            coverages, key=lambda n: cells.mean(coverages[n].sight[0][cells.window].clip(0, 0.5))
        )
        (top, bottom), (left, right) = (
            (max(along.start - reach, 0), min(along.stop + reach, end))
            for along, end in zip(cells.window, self.ground.size)
        )
        ground = self.ground.window(top, left, bottom - top, right - left)
        maps = self._read(views, {name: coverages[name]}, ground, np.s_[top:bottom, left:right])[0]
        return maps.with_hidden().window(cells.window_from(top, left))

    def measure(
        self, views: Views, coverages: Mapping[str, Coverage], taken_s: Mapping[str, float]
    ) -> tuple[dict[str, Measure], Maps, np.ndarray]:
        """Each zone's measure, with the maps and positions that they come from."""
        maps, positions_m, together = self.maps(views, coverages, taken_s)
        maps, measures = maps.with_hidden(), {}
        for name, cells in self.cells.items():
            own = maps.window(cells.window)
            seeing = {
                n: coverages[n] for n in together if cells.mean(coverages[n].sight[0][cells.window])
            }
            if len(seeing) > 1 and not isinstance(views, SingleViews):
                # Cameras with a hidden delay or a poor calibration put one person in two places,
                # and then find them in neither. One camera alone cannot make that mistake.
                alone = self._best_alone(views, seeing, name)
                one, all_ = (cells.mean(alone.seen * m.people) for m in (alone, own))
                own = replace(own, risk=own.risk + 1.5 * max(one / (all_ + 1e-4) - _AGREED, 0))
            measures[name] = cells.measure(own, self.site.mean_mass_kg)
        return measures, maps, positions_m
