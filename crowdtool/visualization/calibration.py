"""A calibration drawn into its picture, where a person can judge it."""

from itertools import product

import cv2
import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.visualization.ground import LINES, MISS, draw_lines, ground_lines
from crowdtool.visualization.overlays import TRUE, draw_points, with_caption

POST_M = 1.75


def draw_check(
    image: np.ndarray, camera: Camera, points_m: np.ndarray, pixels: np.ndarray
) -> np.ndarray:
    """A grid around (N, 3) points, with posts as tall as a person, and the clicked `pixels`."""
    zoom = 1280 / max(image.shape[:2])
    camera = camera.resized((round(zoom * image.shape[0]), round(zoom * image.shape[1])))
    image = cv2.resize(
        image, camera.size[::-1], interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    low, high = np.floor(points_m[:, :2].min(0)) - 1, np.ceil(points_m[:, :2].max(0)) + 1
    level_m = float(np.median(points_m[:, 2]))
    lines_m, step_m = ground_lines(Grid(tuple((high - low)[::-1]), 1.0, tuple(low), "m", level_m))
    draw_lines(image, camera, lines_m, LINES)
    along = (np.arange(np.ceil(a / step_m) * step_m, b, 2 * step_m) for a, b in zip(low, high))
    feet_m = np.array([(x, y, level_m) for x, y in product(*along)]).reshape(-1, 3)
    draw_lines(image, camera, feet_m[:, None] + np.linspace(0, (0, 0, POST_M), 8), TRUE, 2)
    draw_points(image, zoom * pixels, MISS, ring=True)
    return with_caption(
        image,
        f"Lines every {step_m} m should lie on the floor. Posts are {POST_M} m, like a person.",
    )
