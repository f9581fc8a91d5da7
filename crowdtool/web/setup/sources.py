"""Choosing where a camera's pictures come from, and a floor plan's image."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import reading
from crowdtool.io.images import IMAGE_SUFFIXES, image_sizes
from crowdtool.io.settings import existing, number
from crowdtool.io.streams import source_of
from crowdtool.io.videos import VIDEO_SUFFIXES
from crowdtool.io.yaml_edits import with_value, without
from crowdtool.web.setup.scene import Points, Scene, on_floor, pixels_of

MOST_LISTED = 500


def _pasted(text: str) -> str:
    """A file manager copies a path with quotes around it."""
    return text.strip().strip("\"'")


def path_of(scene: Scene, text: str) -> Path:
    return existing(_pasted(text), "The path", scene.draft.root)


def listing(scene: Scene, folder: str, images: bool) -> dict[str, Any]:
    """A folder's own folders, and its videos or else its images."""
    path = Path(os.path.abspath(path_of(scene, folder)))
    with reading(path, "folder"), os.scandir(path) as found:
        entries = [(not e.is_dir(), e.name) for e in found if not e.name.startswith(".")]
    suffixes = [Path(name).suffix.lower() if file else None for file, name in entries]
    wanted = None, *(IMAGE_SUFFIXES if images else VIDEO_SUFFIXES)
    entries = [entry for entry, suffix in zip(entries, suffixes) if suffix in wanted]
    entries.sort(key=lambda entry: (entry[0], entry[1].casefold()))
    return {
        "folder": str(path),
        "above": str(path.parent),
        "images": sum(suffix in IMAGE_SUFFIXES for suffix in suffixes),
        "more": max(len(entries) - MOST_LISTED, 0),
        "entries": [
            {"name": name, "path": str(path / name), "file": file}
            for file, name in entries[:MOST_LISTED]
        ],
    }


def set_source(
    scene: Scene, source: str, fps: str = "", name: str = "", camera: str | None = None
) -> dict[str, str]:
    """Adds a camera, or gives that `camera` another source."""
    draft = scene.draft
    if not (text := _pasted(source)):
        raise InputError("Choose a video or a folder, or type a stream's address.")
    found = source_of(text, "The source", draft.root)
    if camera is None:
        own = Path(os.path.abspath(found)).stem if isinstance(found, Path) else ""
        camera = draft.free_name("cameras", name.strip() or own or "camera")
    else:
        draft.entry("cameras", camera)
    if isinstance(found, Path):
        text = draft.written(found)
    draft.edit(with_value, ["cameras", camera, "source"], text)
    if isinstance(found, Path) and found.is_dir():
        if not fps.strip():
            raise InputError("For a folder, say how much its images' numbers grow in a second.")
        draft.edit(with_value, ["cameras", camera, "fps"], number(fps, "That rate", 1e-4, 1e6))
    else:
        draft.edit(without, ["cameras", camera, "fps"])
    scene.pictures.pop(found, None)
    scene.show(camera, picture := scene.picture(camera))
    if scene.is_calibrated(camera):
        scene.camera(camera).for_image(picture, "This source")
    return {"camera": camera}


def remove_camera(scene: Scene, camera: str) -> None:
    draft, state = scene.draft, scene.draft.state
    draft.entry("cameras", camera)
    for name, zone in draft.fields["zones"].items():
        if zone.get("camera") == camera:
            raise InputError(f"The zone '{name}' is drawn on this camera. Remove that zone first.")
    draft.edit(without, ["cameras", camera])
    people = {name: own for name, own in state.people.items() if name != camera}
    draft.update(apart=state.apart - {camera}, people=people, matched=state.matched - {camera})
    _keep_a_floor(scene)


def _keep_a_floor(scene: Scene) -> None:
    """When nothing else gives the site a floor, a camera that was apart does."""
    apart = scene.draft.state.apart
    if apart and not scene.joined() and "plan" not in scene.draft.fields:
        scene.draft.update(apart=apart - {min(apart)})


def place_plan(
    scene: Scene,
    image: str,
    points: Points,
    metres: str = "",
    camera: str | None = None,
    shared: Points | None = None,
) -> None:
    """Its `points` are those that a `camera` shows at `shared`, or two that are `metres` apart."""
    size = image_sizes(path := path_of(scene, image))[True]
    drawn = pixels_of(points, size) @ (1, -1j)  # a plan's y runs up
    if len(drawn) < 2 or drawn.std() < 0.01 * max(size):
        raise InputError("Click two points on the plan that are far apart.")
    if camera is None:
        if scene.joined() or scene.draft.fields["zones"]:
            raise InputError("The site has a floor already. Place the plan by shared points.")
        stretch = number(metres, "The distance", 0.5, 2000) / abs(drawn[1] - drawn[0])
        corner = 1j * size[0] * stretch  # so that the origin is its lower left corner
    else:
        if camera not in scene.joined() or len(shared or ()) != len(drawn):
            raise InputError("Click the same points on the plan and in a camera's picture.")
        floor = on_floor(scene.camera(camera), shared) @ (1, 1j)
        stretch, corner = np.polyfit(drawn, floor, 1)
        if floor.std() < 0.5 or abs(corner + stretch * drawn - floor).max() > 0.2 * floor.std():
            raise InputError(
                "The points must be over a metre apart, and form the same figure in both "
                "pictures. Check their order."
            )
    fields: dict[str, Any] = {"image": scene.draft.written(path)}
    for key, at in (("top_left_m", corner), ("top_right_m", corner + stretch * size[1])):
        fields[key] = np.round([at.real, at.imag], 3).tolist()
    for key, value in fields.items():
        scene.draft.edit(with_value, ["plan", key], value)


def remove_plan(scene: Scene) -> None:
    scene.draft.edit(without, ["plan"])
    _keep_a_floor(scene)
