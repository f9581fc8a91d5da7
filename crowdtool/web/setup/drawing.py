"""Zones, their limits and blind areas. A `view` is a camera's name, or None for the plan."""

from itertools import count
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import Field, StringConstraints

from crowdtool.errors import InputError
from crowdtool.io.yaml_edits import renamed, with_item, with_value, without
from crowdtool.web.setup.scene import Point, Points, Scene, on_floor, pixels_of, zone_fields

Setting = Literal[
    "use", "max_people_per_m2", "max_patch_people_per_m2", "max_people", "max_kn_per_m2"
]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
_Index = Annotated[int, Field(ge=0)]


def _check_outline(corners: np.ndarray) -> None:
    if len(corners) < 3 or not shapely.Polygon(corners).is_valid:
        raise InputError("Click three or more corners in order around it, so that no sides cross.")


def _drawn(scene: Scene, view: str | None, corners: Any) -> list[list[float]]:
    """In the camera's pixels, or in metres on the plan."""
    if view is None:
        return on_floor(scene.camera(None), corners).round(2).tolist()
    scene.state_size(view)
    return pixels_of(corners, scene.size(view)).round(1).tolist()


def add_zone(scene: Scene, view: str | None, corners: Points) -> dict[str, str]:
    """It has no limit yet: that is for the user to choose."""
    draft, drawn, level_m = scene.draft, _drawn(scene, view, corners), scene.level_m
    _check_outline(np.array(drawn))
    fields: dict[str, Any]
    if view is None:
        fields = {"corners_m": [[*at, level_m] if level_m else at for at in drawn]}
    else:
        fields = {"camera": view, "corners_px": drawn} | ({"level_m": level_m} if level_m else {})
    names = (f"zone {number}" for number in count(len(draft.fields["zones"]) + 1))
    name = next(name for name in names if draft.free_name("zones", name) == name)
    draft.edit(with_value, ["zones", name], fields | {"use": "walkway"})
    scene.corners_m(name)
    return {"zone": name}


def move_corner(scene: Scene, zone: str, index: _Index, view: str | None, to: Point) -> None:
    fields = scene.outline_fields(zone)
    corners: Any = fields.corners_m or fields.corners_px
    if index >= len(corners) or fields.camera not in (None, view):
        raise InputError("That corner cannot be moved here. Reload the page.")
    if fields.corners_m is None:
        key, [moved] = "corners_px", _drawn(scene, view, to)
    else:
        level_m = 0.0 if view is None else corners[index][2] - scene.level_m
        key, [moved] = "corners_m", on_floor(scene.camera(view), to, level_m).round(2).tolist()
    if isinstance(scene.draft.entry("zones", zone)[key], str):  # as "x,y x,y x,y"
        scene.draft.edit(with_value, ["zones", zone, key], corners)
    for axis, value in enumerate(moved):  # any height stays as it was typed
        scene.draft.edit(with_value, ["zones", zone, key, index, axis], value)
    scene.corners_m(zone)


def set_zone(scene: Scene, zone: str, key: Setting, value: str) -> None:
    """An empty `value` removes that limit."""
    scene.draft.entry("zones", zone)
    if not value.strip():
        return scene.draft.edit(without, ["zones", zone, key])
    alone = {"corners_m": [[0, 0], [2, 0], [0, 2]], key: value.strip()}  # whatever else is wrong
    found = getattr(zone_fields(zone, alone), key)
    whole = isinstance(found, float) and found.is_integer()
    scene.draft.edit(with_value, ["zones", zone, key], int(found) if whole else found)


def rename_zone(scene: Scene, zone: str, name: _Name) -> dict[str, str]:
    draft = scene.draft
    draft.entry("zones", zone)
    if not name or (name.lower() != zone.lower() and draft.free_name("zones", name) != name):
        raise InputError("Give the zone a name that no other zone has.")
    draft.edit(renamed, ["zones", zone], name)
    return {"zone": name}


def rename_site(scene: Scene, name: _Name) -> None:
    if name:
        scene.draft.edit(with_value, ["name"], name)
    else:
        scene.draft.edit(without, ["name"])


def remove_zone(scene: Scene, zone: str) -> None:
    scene.draft.edit(without, ["zones", zone])


def add_blind(scene: Scene, camera: str, view: str | None, corners: Points) -> None:
    """On the plan it is the hidden floor. On the picture it is the thing that hides it."""
    scene.draft.entry("cameras", camera)
    drawn = _drawn(scene, view and camera, corners)
    _check_outline(np.array(drawn))
    scene.draft.edit(with_item, ["cameras", camera, "blind_px" if view else "blind_m"], drawn)
    scene.camera_fields(camera)


def remove_blind(
    scene: Scene, camera: str, key: Literal["blind_m", "blind_px"], index: _Index
) -> None:
    if index >= (listed := len(scene.draft.entry("cameras", camera).get(key, ()))):
        raise InputError("That blind area is gone already. Reload the page.")
    scene.draft.edit(without, ["cameras", camera, key, index][: 4 if listed > 1 else 3])
