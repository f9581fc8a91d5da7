"""What a draft describes, as far as it has got: cameras, zones and a plan on one floor.

Here the site's lowest floor is at z = 0. A plan is a camera that looks straight down, and the page
gives every point as shares of a picture's width and height.
"""

from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.geometry.polygons import MAX_CORNERS
from crowdtool.geometry.uncertainty import on_level
from crowdtool.io.files import numbered
from crowdtool.io.footage import spread_pictures
from crowdtool.io.images import IMAGE_SUFFIXES, image_sizes
from crowdtool.io.schemas import checked
from crowdtool.io.settings import existing, shown
from crowdtool.io.streams import Certificate, source_of
from crowdtool.io.videos import is_video
from crowdtool.io.yaml_edits import with_value
from crowdtool.monitoring.drawn import cast_zone, in_calibration
from crowdtool.monitoring.site import SiteCamera, certificate_of, mounted_from
from crowdtool.monitoring.site_file import CameraFields, PlanFields, ZoneFields
from crowdtool.visualization.calibration import floor_in_view
from crowdtool.web.setup.draft import Draft

Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Share, Share]
Points = Annotated[list[Point], Field(max_length=MAX_CORNERS)]
Source = Path | str | int
_PLAN_EYE_M, _BARE_PLAN = 100.0, (750, 1000)
_GEOMETRY = "corners_m", "camera", "corners_px", "level_m"


def pixels_of(shares: Any, size: tuple[int, ...]) -> np.ndarray:
    return np.reshape(shares, (-1, 2)) * size[1::-1]


def lifted(camera: Camera, by_m: float) -> Camera:
    return camera.in_world(np.eye(3), (0, 0, -by_m))


def plan_camera(size: tuple[int, int], top_left_m: complex, top_right_m: complex) -> Camera:
    """Of an image whose upper corners lie at those points of the floor, given as x + iy."""
    along = top_right_m - top_left_m
    right, down = along / abs(along), -1j * along / abs(along)
    middle = top_left_m + along / 2 + down * abs(along) * size[0] / size[1] / 2
    rotation = np.array([(right.real, right.imag, 0), (down.real, down.imag, 0), (0, 0, -1)])
    focal_px = _PLAN_EYE_M * size[1] / abs(along)
    intrinsics = np.array([[focal_px, 0, size[1] / 2], [0, focal_px, size[0] / 2], [0, 0, 1]])
    return Camera(size, intrinsics, rotation, -rotation @ (middle.real, middle.imag, _PLAN_EYE_M))


def on_floor(camera: Camera, shares: Any, level_m: float = 0.0) -> np.ndarray:
    """(N, 2) in metres."""
    points_m = on_level(camera, pixels_of(shares, camera.size), level_m)[:, :2]
    if np.isnan(points_m).any():
        raise InputError("A point lies above the horizon. Click on the floor.")
    return points_m


def zone_fields(name: str, given: dict[str, Any]) -> ZoneFields:
    """A zone may still lack its limit."""
    return checked(ZoneFields, {"use": "walkway", "max_people_per_m2": 1} | given, shown(name))


def _first_picture(source: Source, certificate: Certificate) -> np.ndarray:
    if isinstance(source, Path):
        if source.is_dir() and not numbered(source, IMAGE_SUFFIXES):
            raise InputError(f"{source} has no images whose names end in a frame number.")
        if not (source.is_dir() or is_video(source)):
            raise InputError(
                f"{source} is not a video. For one photograph, use `crowdtool predict` with --zone."
            )
    with closing(spread_pictures(source, certificate)) as pictures:
        for _, picture in pictures:
            return picture
    raise InputError("It gives no whole picture.")


class Scene:
    """A method raises InputError if its part of the draft is missing or wrong."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.pictures = draft, dict[Source, np.ndarray]()
        self._shown: dict[Source, np.ndarray] = {}
        self._editions, self._numbers = dict[Source, int](), count()
        self._mounted: dict[str, SiteCamera] = {}
        levels_m = []
        for name, given in draft.fields["zones"].items():
            with suppress(InputError):
                fields = zone_fields(name, given)
                levels_m += [z for *_, z in fields.corners_m or [[fields.level_m or 0.0]]]
        self.level_m: float = min(levels_m, default=0.0)

    def camera_fields(self, name: str) -> CameraFields:
        given = {"calibration": "none yet"} | self.draft.entry("cameras", name)
        return checked(CameraFields, given, shown(name))

    def source(self, name: str) -> tuple[Source, Certificate]:
        fields, where = self.camera_fields(name), (shown(name), self.draft.root)
        trusted = certificate_of(fields.certificate, *where) if fields.certificate else None
        return source_of(fields.source, *where), trusted

    def picture(self, name: str) -> np.ndarray:
        source, certificate = self.source(name)
        if source not in self.pictures:
            self.pictures[source] = _first_picture(source, certificate)
        return self.pictures[source]

    def on_show(self, name: str) -> np.ndarray:
        return self._shown.get(self.source(name)[0], self.picture(name))

    def show(self, name: str, picture: np.ndarray) -> None:
        self._shown[source := self.source(name)[0]] = picture
        self._editions.pop(source, None)

    def edition(self, source: Source) -> int:
        """Tells the page that a camera has another picture, and says nothing of its address."""
        return self._editions.setdefault(source, next(self._numbers))

    def is_calibrated(self, name: str) -> bool:
        return "calibration" in self.draft.entry("cameras", name)

    def mounted(self, name: str) -> SiteCamera:
        if not self.is_calibrated(name):
            raise InputError(f"Calibrate '{shown(name)}' first.")
        if (key := repr(self.draft.entry("cameras", name))) not in self._mounted:
            found = mounted_from(self.camera_fields(name), shown(name), self.draft.root)
            self._mounted[key] = replace(found, camera=lifted(found.camera, -self.level_m))
        return self._mounted[key]

    def size(self, name: str) -> tuple[int, int]:
        """In whose pixels the site file gives what is drawn on this camera's picture."""
        if size_px := self.camera_fields(name).size_px:
            return size_px[1], size_px[0]
        if self.is_calibrated(name):
            return self.mounted(name).camera.size
        height, width, _ = self.picture(name).shape
        return height, width

    def is_drawn_on(self, name: str) -> bool:
        zones = self.draft.fields["zones"].values()
        return bool(self.camera_fields(name).blind_px) or any(
            z.get("camera") == name for z in zones
        )

    def state_size(self, name: str) -> None:
        """So that what is drawn keeps its place under a calibration or a source of another size."""
        if self.camera_fields(name).size_px is None:
            if self.is_drawn_on(name) and self.is_calibrated(name):
                replace(self.mounted(name), size_assumed=True).for_image(self.picture(name), name)
            self.draft.edit(with_value, ["cameras", name, "size_px"], list(self.size(name)[::-1]))

    def joined(self) -> dict[str, Camera]:
        """The cameras that stand on the site's floor."""
        found = {}
        for name in self.draft.fields["cameras"]:
            if name not in self.draft.state.apart:
                with suppress(InputError):
                    found[name] = self.mounted(name).camera
        return found

    def outline_fields(self, name: str) -> ZoneFields:
        """Of a zone, whatever may be wrong with its other fields."""
        given = self.draft.entry("zones", name)
        return zone_fields(name, {key: given[key] for key in _GEOMETRY if key in given})

    def corners_m(self, name: str) -> np.ndarray:
        """(K, 3) of a zone."""
        fields = self.outline_fields(name)
        if fields.corners_m is not None:
            return np.subtract(fields.corners_m, (0, 0, self.level_m))
        camera, size = self.mounted(str(fields.camera)).camera, self.size(str(fields.camera))
        corners_px = in_calibration(np.array(fields.corners_px), size[::-1], camera, shown(name))
        return cast_zone(camera, corners_px, (fields.level_m or 0.0) - self.level_m, shown(name))

    def plan_image(self) -> Path | None:
        if "plan" not in self.draft.fields:
            return None
        image = checked(PlanFields, self.draft.fields["plan"], "plan").image
        return existing(image, "plan.image", self.draft.root)

    def bare_plan(self) -> Camera:
        """Around the zones, and the floor that the cameras show."""
        parts = [floor_in_view(camera) for camera in self.joined().values()]
        parts += [camera.centre_m[None] for camera in self.joined().values()]
        for name in self.draft.fields["zones"]:
            with suppress(InputError):
                if self.outline_fields(name).camera not in self.draft.state.apart:
                    parts.append(self.corners_m(name))
        points_m = np.vstack(parts or [np.zeros(3)])[:, :2]
        middle = complex(*(points_m.min(0) + points_m.max(0)) / 2)
        shape = _BARE_PLAN[0] / _BARE_PLAN[1]
        half_m = 0.55 * max(10, *np.ptp(points_m, axis=0) / (1, shape))
        top = middle + 1j * half_m * shape
        return plan_camera(_BARE_PLAN, top - half_m, top + half_m)

    def camera(self, view: str | None) -> Camera:
        """The camera of that name, or for None the plan's."""
        if view is not None:
            return self.mounted(view).camera
        if (image := self.plan_image()) is None:
            return self.bare_plan()
        plan = checked(PlanFields, self.draft.fields["plan"], "plan")
        if plan.top_left_m == plan.top_right_m:
            raise InputError("plan: its two corners are the same point.")
        size = image_sizes(image)[True]
        return plan_camera(size, complex(*plan.top_left_m), complex(*plan.top_right_m))
