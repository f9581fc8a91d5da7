"""Maps, points and totals drawn over an image."""

from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np

from crowdtool.structures import CrowdSample

TRUE, PREDICTED = (40, 255, 90), (255, 255, 255)
_ZONE_COLOURS = (0, 230, 255), (130, 255, 60), (255, 130, 255), (255, 225, 60)
_DARK = 24, 24, 24


def draw_heat(image: np.ndarray, density: np.ndarray, cell_px: float) -> np.ndarray:
    """Blend a map over the image. Its highest cell is the hottest; empty cells are clear."""
    level = (density / max(float(density.max()), 1e-3)).clip(0, 1).astype(np.float32) ** 0.5
    zoom = np.array([[cell_px, 0, (cell_px - 1) / 2], [0, cell_px, (cell_px - 1) / 2]])
    level = cv2.warpAffine(level, zoom, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    colours = cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = (1.6 * level).clip(0, 0.7)
    return cv2.blendLinear(image, np.ascontiguousarray(colours), 1 - opacity, opacity)


def draw_points(
    image: np.ndarray, points_px: np.ndarray, colour: tuple[int, int, int], ring: bool
) -> None:
    # OpenCV has pixel centres at whole numbers, and takes sixteenths of a pixel with shift=4.
    radius = round(16 * max(1.0, image.shape[1] / 900) * (3.5 if ring else 1.5))
    for x, y in np.rint((points_px - 0.5) * 16).astype(int).tolist():
        cv2.circle(image, (x, y), radius, colour, 1 if ring else -1, cv2.LINE_AA, shift=4)


def _draw_label(
    image: np.ndarray, text: str, at_px: np.ndarray, colour: tuple[int, int, int]
) -> None:
    """With its top left corner there, or as near as keeps it in the image."""
    size, font = max(0.4, image.shape[1] / 1800), cv2.FONT_HERSHEY_SIMPLEX
    (width, height), below = cv2.getTextSize(text, font, size, 1)
    extent = np.array([width + 4, height + below + 4])
    left, top = np.minimum(at_px, image.shape[1::-1] - extent).clip(0).astype(int).tolist()
    image[top : top + extent[1], left : left + extent[0]] = _DARK
    cv2.putText(image, text, (left + 2, top + height + 2), font, size, colour, 1, cv2.LINE_AA)


def draw_regions(
    image: np.ndarray,
    zones: Sequence[tuple[str, np.ndarray, np.ndarray]],
    ignore_px: Sequence[np.ndarray],
) -> None:
    """Dim what is ignored, and draw each zone, which is a label, corners and its people's feet."""
    thickness = max(1, round(image.shape[1] / 600))
    for corners_px in ignore_px:
        dimmed = cv2.fillPoly(image.copy(), [corners_px.round().astype(np.int32)], _DARK)
        cv2.addWeighted(image, 0.35, dimmed, 0.65, 0, image)
    for (_, corners_px, feet_px), colour in zip(zones, cycle(_ZONE_COLOURS)):
        edge = [corners_px.round().astype(np.int32)]
        cv2.polylines(image, edge, True, colour, thickness, cv2.LINE_AA)
        draw_points(image, feet_px, colour, ring=True)
    for (label, corners_px, _), colour in zip(zones, cycle(_ZONE_COLOURS)):
        _draw_label(image, label[-80:], corners_px[corners_px.sum(1).argmin()], colour)


def with_caption(image: np.ndarray, text: str) -> np.ndarray:
    """The image over a bar of text, which shrinks to fit."""
    width, font = image.shape[1], cv2.FONT_HERSHEY_SIMPLEX
    size = max(0.45, width / 1800)
    bar = np.full((round(46 * size), width, 3), 24, np.uint8)
    size = min(size, 0.95 * width / max(cv2.getTextSize(text, font, 1.0, 1)[0][0], 1))
    cv2.putText(bar, text, (4, round(0.72 * len(bar))), font, size, PREDICTED, 1, cv2.LINE_AA)
    return np.vstack([image, bar])


def describe(count: float | None, volume_l: float | None) -> str:
    totals = (("heads", count), ("litres", volume_l))
    return ", ".join(
        f"{round(value, 1 if value < 1000 else 0):,g} {unit}"
        for unit, value in totals
        if value is not None
    )


def draw_image(sample: CrowdSample) -> np.ndarray:
    """Whichever of the true heads, the predicted map and the predicted heads a sample has."""
    image, people, found, captions = sample.image.copy(), sample.people, sample.prediction, []
    if found is not None and found.heat is not None:
        image = draw_heat(image, found.heat, found.cell)
    if people is not None:
        draw_points(image, people.head_px[people.head_visible], TRUE, ring=True)
        captions.append(f"True: {describe(people.count, people.volume_l)}")
    if found is not None:
        for low, high in () if found.box_px is None else found.box_px.round().astype(int).tolist():
            cv2.rectangle(image, low, high, PREDICTED)
        if found.points is not None:
            draw_points(image, found.points, PREDICTED, ring=False)
        captions.append(f"Predicted: {describe(found.count, found.volume_l)}")
    return with_caption(image, "   ".join(captions))
