"""The zones and ignored regions that a user gives `predict`."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import shapely

from crowdtool.errors import InputError
from crowdtool.geometry.polygons import polygon_px
from crowdtool.structures import CrowdSample

MAX_REGIONS = 200


def _listed(given: Any, what: str) -> list[Any]:
    """One polygon alone is a list of one."""
    if given is None or isinstance(given, str) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    items = list(given)
    if items and isinstance(first := items[0], list | tuple | np.ndarray):
        items = [items] if all(isinstance(one, Real) for one in first) else items
    if len(items) > MAX_REGIONS:
        raise InputError(f"{len(items)} is over the limit of {MAX_REGIONS} {what}.")
    return items


def _named(number: int, given: Any) -> tuple[str, Any]:
    named = isinstance(given, str) and re.fullmatch(r"(?s)(.*\S)\s*[=:]([^=:]*)", given[:60_000])
    return (named[1].strip(), named[2]) if named else (f"zone {number}", given)


class Regions:
    """Polygons in a picture's pixels, each a text or a list of [x, y].

    Args:
        zones: polygons by name, or a list in which a text may start with "name=".
        ignore: a list of polygons.
    """

    def __init__(self, zones: Any = None, ignore: Any = None) -> None:
        if isinstance(zones, Mapping):
            pairs = [(str(name), zones[name]) for name in _listed(zones, "zones")]
        else:
            pairs = [_named(n, one) for n, one in enumerate(_listed(zones, "zones"), 1)]
        self.zones: dict[str, np.ndarray] = {}
        for name, polygon in pairs:
            if name in self.zones:
                raise InputError(f"Two zones are called '{name}'. Give each its own name.")
            self.zones[name] = polygon_px(polygon, f"Zone '{name}'")
        self.ignore = [
            polygon_px(polygon, f"Ignored region {n}")
            for n, polygon in enumerate(_listed(ignore, "ignored regions"), 1)
        ]

    def __bool__(self) -> bool:
        return bool(self.zones or self.ignore)

    def check(self, sample: CrowdSample) -> None:
        """One that misses the picture was drawn on another."""
        height, width = sample.size
        named = {f"zone '{name}'": corners for name, corners in self.zones.items()}
        named |= {f"ignored region {n}": corners for n, corners in enumerate(self.ignore, 1)}
        for name, corners in named.items():
            if not (shapely.Polygon(corners) & shapely.box(0, 0, width, height)).area:
                raise InputError(
                    f"{sample.source}: {name} lies outside the picture, which is {width} x "
                    f"{height}. Give its corners in pixels from the top left corner."
                )

    def listed(self) -> dict[str, Any]:
        """As JSON values, by their option. One that is not used is None."""
        return {
            "--zone": [[name, at.tolist()] for name, at in self.zones.items()] or None,
            "--ignore": [at.tolist() for at in self.ignore] or None,
        }
