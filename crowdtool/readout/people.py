"""Gauge's maps of one image to a count, its interval, and a measured body for each person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.readout.bodies import BodyRuntime, frame_people, measure_people
from crowdtool.readout.intervals import TYPICAL_L, count_spread, interval
from crowdtool.readout.watershed import find_people
from crowdtool.structures import Prediction

CELLS_PER_BLOCK = 4  # along a side
_UNKNOWN_SIZE = 0.4  # the spread of a body's volume when no one could be measured


class Blocks(NamedTuple):
    """(h, w) maps, coarser than that of people. The first four add up."""

    bodies: np.ndarray  # in frame, in whole bodies, whether or not their head shows
    noise: np.ndarray  # see `count_spread`
    bias: np.ndarray
    unseen: np.ndarray  # people who would be expected where it cannot see
    sight: np.ndarray  # the chance that a person there would show
    log_stature_px: np.ndarray  # a person's height times the scale
    down_x: np.ndarray  # see `Camera.scale_at`
    down_y: np.ndarray

    @classmethod
    def on(cls, grid: Grid, blocks: np.ndarray) -> Blocks:
        """Without the padding."""
        rows, cols = grid.with_cell(CELLS_PER_BLOCK * grid.cell).size
        return cls(*blocks[:, :rows, :cols])


def _in_cells(blocks: np.ndarray, grid: Grid) -> np.ndarray:
    cells = blocks.repeat(CELLS_PER_BLOCK, -2).repeat(CELLS_PER_BLOCK, -1)
    return cells[..., : grid.size[0], : grid.size[1]]


def read_people(
    grid: Grid, margins: Sequence[float], maps: np.ndarray, blocks: np.ndarray
) -> Prediction:
    """The count. `margins` scale the noise, the bias, the unseen people and the crowd's size."""
    people, coarse = maps[0, : grid.size[0], : grid.size[1]], Blocks.on(grid, blocks)
    seen = coarse.sight >= 0.5
    uncertainty = np.stack([coarse.noise, coarse.bias, coarse.unseen * ~seen])
    count = float(people.sum(dtype=np.float64))
    return Prediction(
        count=count,
        points=grid.from_cells(find_people(people)),
        density=np.ascontiguousarray(people),
        cell=grid.cell,
        uncertainty=uncertainty,
        seen=_in_cells(seen, grid),
        count_interval=count_bounds(count, uncertainty.sum((1, 2), dtype=np.float64), margins),
    )


def count_bounds(count: float, sums: np.ndarray, margins: Sequence[float]) -> tuple[float, float]:
    """From the `sums` of a prediction's maps of uncertainty. No one unseen lowers the count."""
    noise, bias, unseen = sums.tolist()
    low, high = interval(count, count_spread(margins[0] ** 2 * noise, margins[1] * bias))
    return low, high + margins[2] * unseen


def nearest_point(cells: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W) the row of the nearest of the (M, 2) points."""
    at = tuple(cells.astype(int).clip(0, np.subtract(size[::-1], 1)).T[::-1])
    elsewhere = np.ones(size, np.uint8)
    elsewhere[at] = 0
    labels: Any = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    rows = np.zeros(labels.max() + 1, np.int32)
    rows[labels[at]] = np.arange(len(cells))
    return rows[labels]


def weigh_people(
    found: Prediction,
    coarse: Blocks,
    runtime: BodyRuntime,
    image: np.ndarray,
    camera: Camera | None,
    margin: float,
    in_frame: bool = False,
) -> Prediction:
    """`found`, in the pixels of `image`, with the bodies and the volume of the people it counts.

    `in_frame` follows ANTHROPOS-V instead: the volume is what the frame holds of anyone who shows.
    """
    assert found.density is not None and found.count is not None and found.count_interval
    heads, density, count = found.columns["points"], found.density, found.count
    at = (heads // (CELLS_PER_BLOCK * found.cell)).clip(0, np.subtract(coarse.sight.shape, 1)[::-1])
    log_stature, *way = (own[tuple(at.astype(int).T[::-1])].astype(float) for own in coarse[-3:])
    down = np.column_stack(way)
    framing = frame_people(heads, np.exp(log_stature), down, camera)
    bodies = measure_people(runtime, image, framing, down)
    if camera is not None:
        rays = camera.rays(heads)
        distance_m = camera.scale_at(camera.centre_m + rays)[0] / bodies.px_per_m
        bodies = replace(bodies, position_m=(camera.centre_m + rays * distance_m[:, None])[:, :2])
    litres, each_l, spread = density * np.float32(TYPICAL_L), TYPICAL_L, _UNKNOWN_SIZE
    if len(heads):
        nearest = nearest_point(heads / found.cell, density.shape)
        litres = density * bodies.volume_l.astype(np.float32)[nearest]
        each_l, spread = float(litres.sum(dtype=np.float64)) / count, bodies.crowd_spread
    whole = float(coarse.bodies.sum(dtype=np.float64)) if in_frame else count
    if in_frame and count:
        litres = litres * np.float32(whole / count)
    # The two errors are independent: how many there are, and how large they are.
    under, over = np.hypot(
        np.subtract(found.count_interval, count), whole * margin * spread
    ).tolist()
    return replace(
        found,
        bodies=bodies,
        point_volume_l=bodies.volume_l,
        volume_l=each_l * whole,
        volume_density=litres,
        volume_interval_l=(each_l * max(whole - under, 0.0), each_l * (whole + over)),
    )
