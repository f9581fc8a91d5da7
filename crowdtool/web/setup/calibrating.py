"""Calibrating a camera from its people or from marks, and joining it to the site's floor."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from crowdtool.apis import auto_calibrate
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.camera_file import described
from crowdtool.geometry.fitting import HeightNeeded, LensNeeded, ShapeNeeded, fit_camera
from crowdtool.geometry.from_people import Length
from crowdtool.geometry.joining import join_by_people, join_by_points
from crowdtool.geometry.rig import HIGHEST_M, LOWEST_M
from crowdtool.geometry.uncertainty import on_level
from crowdtool.io.settings import number
from crowdtool.io.yaml_edits import with_value
from crowdtool.visualization.calibration import floor_in_view
from crowdtool.web.setup.draft import write_fields
from crowdtool.web.setup.scene import Point, Points, Scene, lifted, on_floor, pixels_of

_REMEDIES = {
    HeightNeeded: ", and type it below.",
    LensNeeded: ". Choose the lens below.",
    ShapeNeeded: ". Use `crowdtool calibrate` with --aspect for this camera.",
}


@dataclass
class Search:
    """The model's search for people, which the page follows and may stop."""

    device: str
    done: float | None = None  # the share of it, while one runs
    stopped: bool = False

    @contextmanager
    def running(self) -> Iterator[None]:
        self.done, self.stopped = 0.0, False
        try:
            yield
        finally:
            self.done = None

    def _progress(self, done: int, total: int) -> None:
        if self.stopped:
            raise InputError("The search was stopped.")
        self.done = done / total

    def __call__[T](self, how: Callable[..., T], scene: Scene, name: str, **known: Any) -> T:
        """`how` is a function of `apis.auto_calibrate`."""
        (source, certificate), size = scene.source(name), scene.picture(name).shape[:2]
        blind_px = scene.camera_fields(name).blind_px
        zoom = np.divide(size, scene.size(name))[::-1]
        try:
            return how(
                source,
                ignore_px=[zoom * corners for corners in blind_px],
                certificate=certificate,
                device=self.device,
                progress=self._progress,
                **known,
            )
        except InputError as error:
            raise InputError(str(error).replace("with --ignore", "as blind areas")) from None


def _optional(text: str, what: str, low: float, high: float) -> float | None:
    return number(text, what, low, high) if text.strip() else None


def _store(scene: Scene, name: str, camera: Camera, reference: Path | None, **more: Any) -> None:
    draft = scene.draft
    if scene.is_drawn_on(name) and camera.size != scene.size(name):
        scene.state_size(name)
    fields = described(lifted(camera, scene.level_m)) | more | {"upright": camera.upright}
    if reference is not None:
        fields["reference"] = str(reference)
    write_fields(path := draft.new_file(".yaml"), fields)
    draft.edit(with_value, ["cameras", name, "calibration"], str(path))


def _calibrated(scene: Scene, name: str, camera: Camera, still: np.ndarray, **more: Any) -> None:
    Image.fromarray(still).save(reference := scene.draft.new_file(".png"), compress_level=1)
    _store(scene, name, replace(camera, upright=True), reference, **more)
    state = scene.draft.state
    people = {other: own for other, own in state.people.items() if other != name}
    scene.draft.update(apart=state.apart - {name}, people=people, matched=state.matched - {name})


def _laid_over(camera: Camera, old: Camera) -> Camera:
    """With the `old` one's axes, so that zones that are given in metres keep their place."""
    old_m = floor_in_view(old)
    new_m = on_level(camera, old.resized(camera.size).project(old_m)[0])
    old_m, new_m = (points[np.isfinite(new_m).all(1)] for points in (old_m, new_m))
    if len(new_m) < 3:
        return camera
    turn_rad = np.angle(np.polyfit(old_m[:, :2] @ (1, 1j), new_m[:, :2] @ (1, 1j), 1)[0])
    axes = Rotation.from_euler("z", turn_rad).as_matrix()
    return camera.in_world(axes, new_m.mean(0) - axes @ old_m.mean(0))


def from_people(
    scene: Scene,
    search: Search,
    camera: str,
    adult_m: str = "",
    height_m: str = "",
    ends: tuple[Point, Point] | None = None,
    metres: str = "",
) -> None:
    length = None
    if ends or metres.strip():
        if not ends or ends[0] == ends[1]:
            raise InputError("Click both ends of the known length in the picture.")
        ends_px = pixels_of(ends, scene.picture(camera).shape)
        length = Length(ends_px, number(metres, "The known length", 0.1, 1000))
    found = search(
        auto_calibrate.find_camera,
        scene,
        camera,
        adult_m=_optional(adult_m, "The people's height", 0.8, 2.2),
        height_m=_optional(height_m, "The camera's height", LOWEST_M, HIGHEST_M),
        length=length,
    )
    joined, draft = scene.joined(), scene.draft
    old = joined.pop(camera, None)
    _calibrated(scene, camera, _laid_over(found.camera, old) if old else found.camera, found.still)
    scene.show(camera, found.busiest)  # with the most people to hold the posts against
    draft.update(people={**draft.state.people, camera: found.people})
    if joined or "plan" in draft.fields:
        draft.update(apart=draft.state.apart | {camera})


def from_marks(
    scene: Scene,
    camera: str,
    marks: Points,
    typed: list[tuple[str, str]] | None = None,
    on_plan: Points | None = None,
    height_m: str = "",
    lens: str = "",
) -> None:
    """Where each mark lies is either `typed` in metres, or clicked `on_plan`."""
    if on_plan is not None:
        places_m = on_floor(scene.camera(None), on_plan)
    else:
        rows = enumerate(typed or (), 1)
        places_m = np.array([[number(x, f"Mark {n}", -1e7, 1e7) for x in row] for n, row in rows])
    if len(places_m) != len(marks) or not marks:
        raise InputError("Click the marks, and say where each of them lies.")
    still = scene.picture(camera)
    size = still.shape[0], still.shape[1]
    try:
        fit = fit_camera(
            pixels_of(marks, size),
            np.pad(places_m, ((0, 0), (0, 1))),
            size,
            height_m=_optional(height_m, "The camera's height", LOWEST_M, HIGHEST_M),
            lens=lens or None,
        )
    except InputError as error:
        raise InputError(f"The marks: {error}{_REMEDIES.get(type(error), '')}") from None
    if not LOWEST_M < (above_m := fit.camera.centre_m[2]) < HIGHEST_M:
        raise InputError(
            f"These marks put the camera {above_m:.1f} m above the floor. Check that they are in "
            "metres, and that y runs to the left of x, as on a map."
        )
    others = scene.joined().keys() - {camera}
    _calibrated(scene, camera, fit.camera, still, error_m=fit.fields()["error_m"])
    if on_plan is None and others & scene.draft.state.people.keys():  # whose axes nobody measured
        scene.draft.update(apart=scene.draft.state.apart | {camera})


def _moved(scene: Scene, name: str, camera: Camera) -> None:
    old = scene.mounted(name)
    error = {} if old.error_m is None else {"error_m": old.error_m}
    camera = replace(camera.resized(old.camera.size), upright=old.camera.upright)
    _store(scene, name, camera, old.reference, **error)
    scene.draft.update(apart=scene.draft.state.apart - {name})


def _fixed(scene: Scene, camera: str, to: str | None) -> Camera:
    if to == camera or (to not in scene.joined() if to else scene.plan_image() is None):
        raise InputError("Join it to another camera that is on the site's floor, or to the plan.")
    return scene.camera(to)


def by_points(scene: Scene, camera: str, points: Points, to: str | None, shared: Points) -> None:
    """`to` is a camera, or None for the plan."""
    fixed, own = _fixed(scene, camera, to), scene.camera(camera)
    pixels = pixels_of(shared, fixed.size), pixels_of(points, own.size)
    _moved(scene, camera, join_by_points(fixed, pixels[0], own, pixels[1]))


def by_people(scene: Scene, search: Search, camera: str, to: str) -> None:
    """Cameras that were found from their people are all corrected together. Others stay."""
    _fixed(scene, camera, to)
    state = scene.draft.state
    names = list(dict.fromkeys([to, *sorted(state.matched), camera]))
    live = not all(isinstance(scene.source(name)[0], Path) for name in names)
    # Streams show the same moments only if they are watched at the same time.
    wanted = [name for name in names if live or name not in state.people]
    with ThreadPoolExecutor(len(names) if live else 1) as pool:
        found = pool.map(partial(search, auto_calibrate.sightings_of, scene), wanted)
        people = {**state.people, **{n: own[0].as_ruler() for n, own in zip(wanted, found)}}
    free, views = [name for name in names if name == camera or name in state.people], []
    for name in names:
        own = scene.camera(name).resized(people[name].size)
        views.append((own if name in free else replace(own, covariance=None), people[name]))
    for name, joined in zip(names, join_by_people(views, [f"'{name}'" for name in names])):
        if name in free:
            _moved(scene, name, joined)
    scene.draft.update(matched=state.matched | (state.people.keys() & set(names)))
