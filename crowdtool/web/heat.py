"""Density on the plan, as a picture that suits a light page and a dark one."""

import cv2
import numpy as np

# People per m², and RGBA. No red, amber or green, which the states have.
SCALE = {
    0: (56, 150, 255, 0),
    1: (56, 150, 255, 95),
    2: (72, 112, 255, 165),
    3: (128, 84, 245, 210),
    4: (186, 62, 226, 235),
    5: (236, 72, 196, 245),
    6: (255, 170, 225, 255),
}
GRADIENT = ", ".join("rgb({} {} {} / {:.2f})".format(*c[:3], c[3] / 255) for c in SCALE.values())
_SIDE_PX, _HATCH = 640, (135, 145, 165)


def heat_png(people_per_m2: np.ndarray) -> bytes:
    """With y up. Floor that is not seen, which is NaN, is hatched."""
    zoom = _SIDE_PX / max(people_per_m2.shape)
    size = [max(round(zoom * side), 1) for side in people_per_m2.shape[::-1]]
    density = cv2.resize(np.nan_to_num(people_per_m2).astype(np.float32), size)
    unseen = cv2.resize(np.isnan(people_per_m2).astype(np.float32), size) > 0.5
    levels = np.linspace(0, max(SCALE), 97)
    palette = np.column_stack([np.interp(levels, list(SCALE), c) for c in zip(*SCALE.values())])
    picture = palette.astype(np.uint8)[np.rint(16 * density).clip(0, 96).astype(int)]
    picture[unseen] = *_HATCH, 0
    picture[unseen & (np.indices(unseen.shape).sum(0) % 10 < 2), 3] = 130
    return cv2.imencode(".png", picture[::-1, :, [2, 1, 0, 3]])[1].tobytes()
