"""Points and polygons in a picture's pixels, as people type them: "x,y x,y x,y"."""

import re
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from crowdtool.errors import InputError
from crowdtool.io.settings import shown

MAX_CORNERS = 1000
_MAX_PX, _MAX_CHARACTERS = 1e6, 50 * MAX_CORNERS
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)"
_PAIR = rf"{_NUMBER} ?, ?{_NUMBER}"
# A bare comma never parts two points, and one text parts them in one way. Either could be a
# decimal comma.
_FORMS = (
    *(rf"{_PAIR}(?:{gap}{_PAIR})*" for gap in (" ", " ?, ")),
    rf"{_NUMBER}(?: ?, ?| ){_NUMBER}(?: ?; ?{_NUMBER}(?: ?, ?| ){_NUMBER})*",
)


def _typed(text: str, where: object) -> np.ndarray:
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{where}: it is over the limit of {MAX_CORNERS} points.")
    plain = re.sub(r"[)\]] ?[,;]? ?[(\[]", ";", " ".join(text.replace("−", "-").split()))
    plain = plain.strip("\ufeff()[] ,;'\"“”‘’")
    if not any(re.fullmatch(form, plain) for form in _FORMS):
        raise InputError(
            f'{where}: expected pixels such as "100,400 500,400 450,250", got '
            f"'{shown(text)[:60]}'. Put a comma between x and y, a space between points, and a "
            "point as the decimal mark."
        )
    return np.array(re.findall(_NUMBER, plain), float).reshape(-1, 2)


def points_px(given: str | ArrayLike, where: object) -> np.ndarray:
    """(N, 2) from a text or from pairs of numbers. An error starts with `where`."""
    if isinstance(given, str):
        points = _typed(given, where)
    else:
        try:
            points = np.array(given, float)
        except TypeError, ValueError:
            points = np.zeros(0)
    if points.shape[1:] != (2,) or not (np.abs(points) < _MAX_PX).all():
        raise InputError(f"{where}: expected a list of [x, y] pixels, each below a million.")
    return points


def polygon_px(given: str | ArrayLike, where: object) -> np.ndarray:
    """(K, 2) the corners of a polygon whose sides do not cross."""
    corners = points_px(given, where)
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise InputError(f"{where}: expected 3 to {MAX_CORNERS} corners, got {len(corners)}.")
    if not (outline := shapely.Polygon(corners)).is_valid:
        raise InputError(f"{where}: its sides cross or touch. List the corners in order around it.")
    if outline.area <= 1:
        raise InputError(
            f"{where}: it covers no more than one pixel. Give the corners in pixels, not as shares "
            "of the picture."
        )
    return corners


def inside_any(polygons: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    """(...) whether each of (..., 2) points lies in one of the (K, 2) polygons."""
    found = np.zeros(points.shape[:-1], bool)
    for corners in polygons:
        found |= shapely.intersects_xy(shapely.Polygon(corners), points[..., 0], points[..., 1])
    return found


def traced(corners: np.ndarray) -> np.ndarray:
    """The corners with points between them, so that a lens can bend the sides."""
    edge = shapely.LinearRing(corners)
    return shapely.get_coordinates(edge.segmentize(edge.length / 100))[:-1]
