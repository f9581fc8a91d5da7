"""A rig's views with the ground drawn into them, beside the ground seen from above."""

import math

import cv2
import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.structures import Prediction, RigSample
from crowdtool.visualization.overlays import (
    PREDICTED,
    TRUE,
    describe,
    draw_heat,
    draw_points,
    with_caption,
)

MISS, FALSE_ALARM, LINES = (255, 60, 60), (70, 170, 255), (255, 235, 130)
TILE_PX = 480
Marks = list[tuple[np.ndarray, tuple[int, int, int]]]  # (N, 3) points of each colour


def draw_lines(
    image: np.ndarray,
    camera: Camera,
    lines_m: np.ndarray,
    colour: tuple[int, int, int],
    width_px: int = 1,
) -> None:
    """(L, S, 3): lines sampled at S points, to bend with the lens and end with the view."""
    pixels, _, seen = camera.locate(lines_m)
    pieces = np.stack([pixels[:, :-1], pixels[:, 1:]], 2)[seen[:, :-1] & seen[:, 1:]]
    fixed_point = list(np.rint((pieces - 0.5) * 16).astype(np.int32, order="C"))
    cv2.polylines(image, fixed_point, False, colour, width_px, cv2.LINE_AA, shift=4)


def ground_lines(ground: Grid) -> tuple[np.ndarray, float]:
    """Lines across the ground, and the round number of metres between them."""
    step_m = next((step for step in (1, 2, 5, 10, 20) if max(ground.extent) / step <= 20), 50)
    low, high = np.array(ground.origin), ground.origin + np.array(ground.extent[::-1])
    lines = []
    for axis in (0, 1):
        for at in [
            low[axis],
            *np.arange(math.ceil(low[axis] / step_m) * step_m, high[axis], step_m),
            high[axis],
        ]:
            lines.append(np.linspace(low, high, 200))
            lines[-1][:, axis] = at
    return on_ground(ground, np.array(lines)), step_m


def on_ground(ground: Grid, points_m: np.ndarray) -> np.ndarray:
    cells = ground.to_cells(points_m).astype(int).clip(0, np.array(ground.size[::-1]) - 1)
    levels_m = np.broadcast_to(ground.elevation_m, ground.size)[cells[..., 1], cells[..., 0]]
    return np.concatenate([points_m, levels_m[..., None]], -1)


def _marks(sample: RigSample, found: Prediction | None, pairs: np.ndarray | None) -> Marks:
    if sample.people is None:
        points = np.zeros((0, 2)) if found is None or found.points is None else found.points
        return [(on_ground(sample.ground, points), PREDICTED)]
    true = on_ground(sample.ground, sample.labels.position_m[:, :2])
    if found is None or found.points is None or pairs is None:
        return [(true, TRUE)]
    points = on_ground(sample.ground, found.points)
    missed, spurious = np.delete(true, pairs[:, 0], 0), np.delete(points, pairs[:, 1], 0)
    return [(points[pairs[:, 1]], TRUE), (missed, MISS), (spurious, FALSE_ALARM)]


def _draw_view(sample: RigSample, index: int, lines_m: np.ndarray, marks: Marks) -> np.ndarray:
    view, camera = sample.views[index], sample.cameras[index]
    image = view.image
    if view.prediction is not None and view.prediction.heat is not None:
        image = draw_heat(image, view.prediction.heat, view.prediction.cell)
    camera = camera.resized((round(TILE_PX * view.size[0] / view.size[1]), TILE_PX))
    image = cv2.resize(image, camera.size[::-1], interpolation=cv2.INTER_AREA)
    draw_lines(lined := image.copy(), camera, lines_m, LINES)
    image = cv2.addWeighted(image, 0.55, lined, 0.45, 0)
    for feet_m, colour in marks:  # each person is a post of 1.7 m on a ring
        draw_lines(image, camera, feet_m[:, None] + np.linspace(0, (0, 0, 1.7), 8), colour)
        draw_points(image, camera.project(feet_m[camera.sees(feet_m)])[0], colour, ring=True)
    return with_caption(image, view.source[-50:])


def _draw_plan(
    sample: RigSample, found: Prediction | None, lines_m: np.ndarray, marks: Marks, side_px: int
) -> np.ndarray:
    ground = sample.ground
    zoom = side_px / max(ground.size)
    plan = np.full((*(round(zoom * length) for length in ground.size), 3), 28, np.uint8)
    strokes = np.rint(ground.to_cells(lines_m[:, [0, -1], :2]) * zoom).astype(np.int32, order="C")
    cv2.polylines(plan, list(strokes), False, (62, 62, 62))
    if found is not None and found.seen is not None:  # unseen ground is hatched
        unseen = cv2.resize(
            1 - found.seen.astype(np.uint8), plan.shape[1::-1], interpolation=cv2.INTER_NEAREST
        )
        plan[(unseen > 0) & (np.indices(unseen.shape).sum(0) % 8 == 0)] = 90
    if found is not None and found.heat is not None:
        plan = draw_heat(plan, found.heat, zoom)
    for patch in sample.patches or ():
        corner = ground.to_cells(np.array(patch.origin))
        ends = np.rint(np.array([corner, corner + patch.size[::-1]]) * zoom).astype(int).tolist()
        cv2.rectangle(plan, ends[0], ends[1], LINES)
    for points_m, colour in marks:
        radius_px = max(4, round(0.25 / ground.cell * zoom))
        for centre in (ground.to_cells(points_m[:, :2]) * zoom).astype(int).tolist():
            cv2.circle(plan, centre, radius_px, colour, 2, cv2.LINE_AA)
    return plan[::-1]  # rows grow with y, so this puts y up


def _padded(image: np.ndarray, height: int, width: int) -> np.ndarray:
    room = (0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)
    return np.pad(image, room, constant_values=24)


def draw_rig(
    sample: RigSample, found: Prediction | None, name: str, pairs: np.ndarray | None
) -> np.ndarray:
    """`found` is the map to show, called `name`. `pairs` split people into hits and errors."""
    (lines_m, step_m), marks = ground_lines(sample.ground), _marks(sample, found, pairs)
    tiles = [_draw_view(sample, index, lines_m, marks) for index in range(len(sample.views))]
    across, height = math.ceil(math.sqrt(len(tiles) * 0.7)), max(map(len, tiles))
    tiles = [_padded(tile, height, TILE_PX) for tile in tiles]
    rows = (np.hstack(tiles[first : first + across]) for first in range(0, len(tiles), across))
    views = np.vstack([_padded(row, height, across * TILE_PX) for row in rows])
    plan = _draw_plan(sample, found, lines_m, marks, len(views))
    caption = "" if sample.people is None else f"True: {sample.people.count} people."
    if found is not None:
        caption += f" {name}: {describe(found.count, found.volume_l).replace('heads', 'people')}."
    if len(marks) == 3:
        caption += " Hits {}, misses {}, false alarms {}.".format(*(len(m[0]) for m in marks))
    picture = np.hstack([views, _padded(plan, len(views), plan.shape[1])])
    return with_caption(picture, f"{caption} Lines every {step_m} m.")
