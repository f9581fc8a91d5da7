"""One pass of a network, as named arrays, to a `Prediction`.

A head's `readout` says which of these functions reads its arrays, and with what settings. The same
code then serves torch and ONNX Runtime. Whatever lies beyond the grid is padding.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.readout.intervals import TYPICAL_L, half_width, interval
from crowdtool.readout.peaks import find_peaks, local_maxima, suppress
from crowdtool.readout.people import read_people
from crowdtool.readout.watershed import find_people
from crowdtool.structures import Prediction

Arrays = Mapping[str, np.ndarray]
Settings = Mapping[str, Any]  # plain data, which weights files store as JSON


def _unpadded(maps: np.ndarray, grid: Grid) -> np.ndarray:
    return np.ascontiguousarray(maps[..., : grid.size[0], : grid.size[1]])


def _totals(maps: np.ndarray, grid: Grid, margins: Sequence[float]) -> Prediction:
    people, litres, *_ = maps = _unpadded(maps, grid)
    count, volume_l, *uncertainties = maps.sum((1, 2), dtype=np.float64).tolist()
    half, half_typical = map(half_width, margins, uncertainties)
    return Prediction(
        count=count,
        volume_l=volume_l,
        density=people,
        cell=grid.cell,
        volume_density=litres,
        uncertainty=maps[2:],
        count_interval=interval(count, half),
        volume_interval_l=interval(volume_l, TYPICAL_L * half_typical),
    )


def read_out(maps: np.ndarray, grid: Grid, margins: Sequence[float], **peaks: float) -> Prediction:
    """Turn maps of people and litres into totals, intervals and points.

    `GaugeHead`'s (4, H, W) maps: people, litres and the uncertainty of each.

    `peaks` are the settings of `find_people`.
    """
    points = grid.from_cells(find_people(_unpadded(maps[0], grid), **peaks))
    return replace(_totals(maps, grid, margins), points=points)


def read_ground(
    maps: np.ndarray, grid: Grid, margins: Sequence[float], least: float = 0.3, apart_m: float = 0.3
) -> Prediction:
    """`GroundHead`'s maps. A position is a peak of the last that reaches `least`."""
    centres = _unpadded(maps[4], grid)
    cells = suppress(centres, local_maxima(centres) & (centres >= least), apart_m / grid.cell)
    return replace(_totals(maps[:4], grid, margins), points=grid.from_cells(cells))


def read_density(
    grid: Grid,
    density: np.ndarray | None = None,
    volume_density: np.ndarray | None = None,
    peaks: Settings | None = None,
) -> Prediction:
    """A map of people, one of litres, or both. Points come from the map of people alone."""
    found = Prediction(cell=grid.cell)
    if density is not None:
        found.density = _unpadded(density, grid)
        found.count = float(found.density.sum(dtype=np.float64))
        if peaks is not None:
            found.points, found.scores = find_peaks(found.density, grid, **peaks)
    if volume_density is not None:
        found.volume_density = _unpadded(volume_density, grid)
        found.volume_l = float(found.volume_density.sum(dtype=np.float64))
    return found


def _read_pyramid(
    grid: Grid, zoom: int, peaks: Settings, coarse: Sequence[Sequence[Any]], **maps: np.ndarray
) -> Prediction:
    """STEERER's: the finest map gives the total, and coarser ones add the peaks of large heads."""
    from scipy.spatial import KDTree  # slow to import, and Gauge does without it

    grid = grid.with_cell(grid.cell / zoom)
    found = read_density(grid, maps.get("density"), maps.get("volume_density"), peaks)
    for level, block, apart in coarse:
        own = grid.with_cell(grid.cell * 2**level)
        more, _ = find_peaks(
            _unpadded(maps[f"level_{level}"], own), own, **{**peaks, "block": block}
        )
        new = more[KDTree(found.points).query(more)[0] > apart]
        found.points = np.concatenate([found.columns["points"], new])
    return found


def _read_points(
    grid: Grid,
    threshold: float,
    scores: np.ndarray,
    cells: np.ndarray,
    point_volume_l: np.ndarray | None = None,
) -> Prediction:
    """Proposals, each with a probability and an x, y in cells."""
    size = np.divide(grid.extent[::-1], grid.cell)
    kept = (scores > threshold) & (cells < size + 0.5).all(1)
    return Prediction.of_points(
        grid.from_cells(cells[kept].clip(0, size)),
        scores=scores[kept],
        point_volume_l=None if point_volume_l is None else point_volume_l[kept],
    )


def _read_centres(
    grid: Grid, threshold: float, radius: float, boxes: str | None, maps: np.ndarray
) -> Prediction:
    """A heat map's logits, with the offsets and boxes that `CentreHead` describes."""
    maps = _unpadded(maps, grid)
    heat = np.exp(-np.logaddexp(0, -maps[0]))
    cells = suppress(heat, local_maxima(maps[0]) & (heat > threshold), radius / grid.cell)
    x, y = cells.astype(int).T
    found = maps[1:, y, x].T.astype(np.float64)
    at, box = cells + found[:, :2], None
    if boxes:
        size = 4 * np.exp(found[:, 2:4].clip(max=8))
        centre = at + size * ((0, -0.5) if boxes == "foot" else found[:, 4:])
        box = grid.from_cells(np.stack([centre - size / 2, centre + size / 2], 1))
    return Prediction.of_points(grid.from_cells(at), scores=heat[y, x], box_px=box)


_READERS: dict[str, Callable[..., Prediction]] = {
    "gauge": read_out,
    "people": read_people,
    "ground": read_ground,
    "density": read_density,
    "pyramid": _read_pyramid,
    "points": _read_points,
    "centres": _read_centres,
}


def kind_of(readout: Settings) -> str:
    """Gauge's settings name no kind, so that they are also the arguments of `read_out`."""
    return check_choice("kind of read-out", readout.get("kind", "gauge"), _READERS)


def read(arrays: Arrays, grid: Grid, readout: Settings) -> Prediction:
    """`grid` covers the input without its padding, in cells of the finest features."""
    settings = {name: value for name, value in readout.items() if name not in ("kind", "tile")}
    return _READERS[kind_of(readout)](grid=grid, **arrays, **settings)
