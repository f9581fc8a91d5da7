"""A calibration drawn into its picture, where a person can judge it."""

from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.uncertainty import on_level
from crowdtool.visualization.ground import LINES, MISS, draw_lines, ground_lines
from crowdtool.visualization.overlays import TRUE, draw_points, with_caption

POST_M = 1.75
_REACH_M = 40.0
_NUMBER_ROOM = 0.06, 0.025  # across and down, as shares of the picture's longer side


class Check(NamedTuple):
    """A grid on the floor, and the crossings of it at which a numbered post stands."""

    lines_m: np.ndarray  # (L, S, 3)
    step_m: float
    feet_m: np.ndarray  # (P, 3)

    @property
    def posts_m(self) -> np.ndarray:
        """(P, S, 3), as tall as a person."""
        return self.feet_m[:, None] + np.linspace(0, (0, 0, POST_M), 8)

    @property
    def numbers(self) -> list[str]:
        return [f"{x + 0:.0f}, {y + 0:.0f}" for x, y, _ in self.feet_m]


def floor_in_view(camera: Camera, level_m: float = 0.0) -> np.ndarray:
    """(N, 3) points over the nearer floor in its picture."""
    shares = np.stack(np.meshgrid(*[np.linspace(0.02, 0.98, 13)] * 2), -1).reshape(-1, 2)
    floor_m = on_level(camera, shares * camera.size[::-1], level_m)
    range_m = np.linalg.norm(floor_m - camera.centre_m, axis=1)
    if np.isnan(range_m).all():
        return np.array([[*camera.centre_m[:2], level_m]])
    order = np.argsort(range_m)
    return floor_m[order[range_m[order] <= max(_REACH_M, 2 * range_m[order[0]])]]


def check_around(camera: Camera, points_m: np.ndarray) -> Check:
    """Around (N, 3) points. Posts stand at every other line, wherever they have room."""
    low, high = np.floor(points_m[:, :2].min(0)) - 1, np.ceil(points_m[:, :2].max(0)) + 1
    level_m = float(np.median(points_m[:, 2]))
    lines_m, step_m = ground_lines(Grid(tuple((high - low)[::-1]), 1.0, tuple(low), "m", level_m))
    at_m = np.where(lines_m[:, 0, 0] == lines_m[:, -1, 0], lines_m[:, 0, 0], lines_m[:, 0, 1])
    lines_m = lines_m[at_m % step_m == 0]  # a border between two lines would mislead
    apart_m = 2 * step_m
    along = (np.arange(np.ceil(a / apart_m) * apart_m, b + 0.5, apart_m) for a, b in zip(low, high))
    feet_m = np.stack(np.meshgrid(*along, [level_m]), -1).reshape(-1, 3)
    pixels, depths_m, seen = camera.locate(feet_m)
    tops_px, _, top_seen = camera.locate(feet_m + np.array([0, 0, POST_M]))
    across_px, down_px = np.multiply(_NUMBER_ROOM, max(camera.size))
    # The box that a post and its number take up.
    first = np.minimum(pixels - (across_px / 2, 0), tops_px)
    last = np.maximum(pixels + np.array([across_px / 2, down_px]), tops_px)
    whole, kept = seen & top_seen & ((first >= 0) & (last <= camera.size[::-1])).all(1), list[int]()
    for n in np.argsort(depths_m):
        if whole[n] and ((first[kept] > last[n]) | (last[kept] < first[n])).any(1).all():
            kept.append(n)
    return Check(lines_m, step_m, feet_m[kept])


def _draw_number(image: np.ndarray, text: str, foot_px: np.ndarray) -> None:
    style = cv2.FONT_HERSHEY_SIMPLEX, 0.5
    width, height = cv2.getTextSize(text, *style, 1)[0]
    corner = foot_px + np.array([-width / 2, height + 6])
    x, y = corner.clip(4, (image.shape[1] - width - 4, image.shape[0] - 5)).astype(int).tolist()
    cv2.rectangle(image, (x - 3, y - height - 2), (x + width + 3, y + 4), (24, 24, 24), -1)
    cv2.putText(image, text, (x, y), *style, LINES, 1, cv2.LINE_AA)


def draw_check(
    image: np.ndarray, camera: Camera, points_m: np.ndarray, pixels: np.ndarray
) -> np.ndarray:
    """A grid around (N, 3) points, with posts as tall as a person, and the clicked `pixels`."""
    zoom = 1280 / max(image.shape[:2])
    camera = camera.resized((round(zoom * image.shape[0]), round(zoom * image.shape[1])))
    image = cv2.resize(
        image, camera.size[::-1], interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    check = check_around(camera, points_m)
    draw_lines(image, camera, check.lines_m, LINES)
    draw_lines(image, camera, check.posts_m, TRUE, 2)
    for number, foot_px in zip(check.numbers, camera.project(check.feet_m)[0]):
        _draw_number(image, number, foot_px)
    draw_points(image, zoom * pixels, MISS, ring=True)
    return with_caption(
        image,
        f"Lines every {check.step_m} m should lie on the floor. Posts are {POST_M} m, like a "
        "person, and are numbered x, y in metres.",
    )
