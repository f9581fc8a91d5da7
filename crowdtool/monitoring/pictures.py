"""A reading drawn: the floor from above, and the zones in each camera's picture."""

import cv2
import numpy as np

from crowdtool.geometry import Grid
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, UNKNOWN
from crowdtool.visualization.ground import draw_lines, on_ground

HOTTEST_PER_M2, SIDE_PX = 6.0, 720


def draw_plan(reading: Reading) -> np.ndarray:
    """On a fixed scale, with y up. Floor that is not seen is hatched."""
    seen = np.isfinite(reading.people_per_m2)
    level = cv2.GaussianBlur(np.nan_to_num(reading.people_per_m2), (0, 0), 4) / HOTTEST_PER_M2
    zoom = SIDE_PX / max(seen.shape)
    size = [max(round(zoom * side), 1) for side in seen.shape[::-1]]
    level = (255 * cv2.resize(level, size).clip(0, 1)).astype(np.uint8)
    plan = cv2.applyColorMap(level, cv2.COLORMAP_INFERNO)[..., ::-1].copy()
    unseen = cv2.resize(seen.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
    plan[unseen] = np.where(np.indices(unseen.shape).sum(0) % 12 < 2, 150, 95)[unseen, None]
    return plan[::-1]


def draw_overlay(reading: Reading, site: Site, ground: Grid, name: str) -> np.ndarray:
    picture = reading.pictures[name]
    size = max(round(SIDE_PX * picture.shape[0] / picture.shape[1]), 1), SIDE_PX
    picture = cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA)
    camera, feet_m = site.cameras[name].camera.resized(size), on_ground(ground, reading.positions_m)
    draw_lines(
        picture,
        camera,
        feet_m[:, None] + np.linspace((0, 0, 1.55), (0, 0, 1.7), 2),
        (255, 255, 255),
        2,
    )
    for zone_name, zone in site.zones.items():
        states = reading.zones[zone_name]["density_alarm"], reading.zones[zone_name]["load_alarm"]
        colour = (
            (255, 70, 60)
            if ALARM in states
            else (255, 200, 60)
            if UNKNOWN in states
            else (70, 220, 120)
        )
        sides_m = np.linspace(zone.corners_m, np.roll(zone.corners_m, -1, 0), 60, axis=1)
        draw_lines(picture, camera, sides_m, colour, 2)
    return picture
