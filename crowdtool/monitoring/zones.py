"""From maps of the ground to each zone's people and load."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from crowdtool.geometry import Grid
from crowdtool.geometry.uncertainty import Z_90
from crowdtool.monitoring.floor import MASS_SPREAD, Maps
from crowdtool.monitoring.site import USES, Zone, within
from crowdtool.readout.intervals import Estimate

KN_PER_KG = 9.80665e-3
PATCH_M = 2.0
_PATCH_MARGIN = 0.35
LEAST_SEEN = 0.95  # of a zone; with less, its reading is unknown


@dataclass(frozen=True)
class Measure:
    """Of a zone that is not `known`, the figures count only the part that is seen."""

    seen_share: float
    risk: float  # the mean of `Maps.risk`
    people_per_m2: Estimate
    kg_per_m2: Estimate
    patch_people_per_m2: float
    patch_high_per_m2: float  # its upper bound
    patch_kg_per_m2: float
    patch_m: tuple[float, float]  # the middle of the most crowded

    @property
    def known(self) -> bool:
        return self.seen_share >= LEAST_SEEN


def level_of_service(use: str, people_per_m2: float) -> str:
    return "ABCDEF"[np.searchsorted(USES[use], people_per_m2, "right")]


class ZoneCells:
    """A zone as the share of each cell that it covers, within its own window of the ground."""

    def __init__(self, zone: Zone, ground: Grid) -> None:
        outline, corners = zone.outline, ground.to_cells(zone.corners_m[:, :2])
        (left, top), (right, bottom) = (
            np.floor(corners.min(0)).astype(int),
            np.ceil(corners.max(0)).astype(int),
        )
        self.window, self.area_m2 = (slice(top, bottom), slice(left, right)), outline.area
        self.grid = ground.window(top, left, bottom - top, right - left)
        centres_m = self.grid.world_points_m([0])[:, :, 0, :2]
        self.shares = within(outline, centres_m).astype(float)
        edge = within(outline.boundary.buffer(ground.cell), centres_m)
        cells = shapely.box(
            *(centres_m[edge] - ground.cell / 2).T, *(centres_m[edge] + ground.cell / 2).T
        )
        self.shares[edge] = shapely.area(shapely.intersection(cells, outline)) / ground.cell**2
        self.patch_m2 = self._in_patches(self.shares) * ground.cell**2

    def _in_patches(self, cells: np.ndarray) -> np.ndarray:
        side = round(PATCH_M / self.grid.cell)
        return cv2.boxFilter(
            cells, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
        )

    def window_from(self, top: int, left: int) -> tuple[slice, slice]:
        """Its window within a part of the ground that starts at that cell."""
        rows, cols = self.window
        return slice(rows.start - top, rows.stop - top), slice(cols.start - left, cols.stop - left)

    def mean(self, cells: np.ndarray) -> float:
        """Over the zone, of a map of its window."""
        return float((self.shares * cells).sum() / self.shares.sum())

    def _per_patch_m2(self, amounts: np.ndarray) -> np.ndarray:
        # A sliver of a patch at a corner would read one person as a crush.
        return amounts / np.maximum(self.patch_m2, 0.75 * self.patch_m2.max())

    def measure(self, maps: Maps, mean_mass_kg: float | None = None) -> Measure:
        """Integrates maps of its window. Nothing is counted from peaks, which merge in a crowd."""
        weights, share = self.shares * maps.seen, self.mean(maps.seen)
        people = weights * maps.people
        kg = weights * maps.kg if mean_mass_kg is None else people * mean_mass_kg
        # Whoever is missed is missing from their own cells, so the crowd around them stands in.
        at_risk = (
            weights * maps.risk * self._per_patch_m2(self._in_patches(people)) * self.grid.cell**2
        )
        more, more_kg = maps.half_widths(weights)
        more += at_risk.sum()
        more_kg += at_risk.sum() * kg.sum() / (people.sum() + 1e-9)
        if mean_mass_kg is not None:
            more_kg = mean_mass_kg * np.hypot(more, Z_90 * MASS_SPREAD * np.sqrt(people.sum()))
        patches, patches_kg = (self._per_patch_m2(self._in_patches(x)) for x in (people, kg))
        row, col = np.unravel_index(patches.argmax(), patches.shape)
        patch, patch_kg = float(patches[row, col]), float(patches_kg.max())
        # The worst of many patches already holds their noise, so only the zone's margin is added.
        patch_high = patch * (1 + min(more / (people.sum() + 1e-9), _PATCH_MARGIN))

        def per_m2(total: float, margin: float, worst: float) -> Estimate:
            # A little unseen floor is taken to be like the rest: at least empty, at most the worst.
            value, low, high = (
                np.array([total, max(total - margin, 0), total + margin]) / self.area_m2
            )
            if share >= LEAST_SEEN:
                value, high = value / share, max(high + (1 - share) * worst, high / share)
            return Estimate(float(value), float(low), float(high))

        totals = per_m2(people.sum(), more, patch), per_m2(kg.sum(), more_kg, patch_kg)
        x_m, y_m = self.grid.from_cells(np.array([col, row])).tolist()
        return Measure(
            share, self.mean(maps.risk), *totals, patch, patch_high, patch_kg, (x_m, y_m)
        )
