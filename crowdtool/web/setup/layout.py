"""All that the page shows of a draft. It holds no stream's address, and no secret."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
import shapely

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.uncertainty import Z_90, area_spread
from crowdtool.monitoring.description import source_in_words
from crowdtool.monitoring.drawn import seen_area_spread
from crowdtool.monitoring.floor import FARTHEST_M, sight_of
from crowdtool.monitoring.outlines import zone_in_view
from crowdtool.monitoring.site import SiteCamera, Zone
from crowdtool.monitoring.zones import LEAST_SEEN
from crowdtool.visualization.calibration import POST_M, check_around, floor_in_view
from crowdtool.web.setup.drawing import Setting
from crowdtool.web.setup.scene import Scene, on_floor, zone_fields

Record = dict[str, Any]
_CELL_M = 0.2
_FRAME = (0, 0), (1, 0), (1, 1), (0, 1)


@contextmanager
def _noting(record: Record) -> Iterator[None]:
    """A fault in one part of a site is shown there, and does not hide the rest."""
    try:
        yield
    except InputError as error:
        record.setdefault("problem", str(error))


def _shares(camera: Camera, points_m: np.ndarray) -> Any:
    return np.nan_to_num(camera.project(points_m)[0] / camera.size[::-1]).round(4).tolist()


def _runs(camera: Camera, lines_m: np.ndarray) -> list[Any]:
    """The stretches of (L, S, 3) lines that are in the picture."""
    found = []
    for line_m, seen in zip(lines_m, camera.sees(lines_m)):
        for part in np.split(np.arange(len(seen)), np.flatnonzero(np.diff(seen)) + 1):
            if seen[part[0]] and len(part) > 1:
                found.append(_shares(camera, line_m[[*part[:-1:4], part[-1]]]))
    return found


def _grid(camera: Camera, around_m: np.ndarray, posts: bool) -> Record:
    check = check_around(camera, around_m)
    return {
        "step_m": check.step_m,
        "lines": _runs(camera, check.lines_m),
        "posts": _runs(camera, check.posts_m) if posts else [],
        "numbers": list(zip(check.numbers, _shares(camera, check.feet_m))),
    }


def _place(camera: Camera, corners_m: Any) -> Record | None:
    """Of (K, 3) corners, or of (K, 2) on the floor."""
    corners_m = np.pad(corners_m, ((0, 0), (0, 3 - len(corners_m[0]))))
    return zone_in_view(Zone(corners_m, "walkway", 1), camera)


@lru_cache(maxsize=64)
def _readable(mounted: SiteCamera, size: tuple[int, int]) -> shapely.Geometry:
    """The level floor that the monitor would read in pictures of that size."""
    corner_m = mounted.camera.centre_m[:2] - FARTHEST_M
    ground = Grid((2 * FARTHEST_M,) * 2, _CELL_M, tuple(corner_m), "m", 0.0)
    seen = (sight_of(mounted, ground, size)[0] > 0).astype(np.uint8)
    floor = shapely.Polygon()
    for ring in cv2.findContours(seen, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if len(ring) > 2:  # a ring within another is a hole
            floor ^= shapely.Polygon(ground.from_cells(ring[:, 0] + 0.5)).buffer(0)
    return floor.buffer(_CELL_M / 2, join_style="mitre").simplify(_CELL_M)


class _Layout:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.apart = scene, scene.draft.state.apart
        self.readable: dict[str, shapely.Geometry] = {}
        self.outlines: dict[str, tuple[np.ndarray, str | None]] = {}  # and in which camera
        for name in scene.draft.fields["zones"]:
            with suppress(InputError):
                self.outlines[name] = scene.corners_m(name), scene.outline_fields(name).camera

    def _share_a_floor(self, one: str | None, other: str | None) -> bool:
        return one == other or not self.apart & {one, other}

    def _handles(self, zone: str, view: str | None, camera: Camera, corners_m: np.ndarray) -> Any:
        """The corners that can be dragged in this view, and None for the others."""
        fields = self.scene.outline_fields(zone)
        if fields.camera is None:
            corners = zip(_shares(camera, corners_m), camera.sees(corners_m))
            return [at if seen else None for at, seen in corners]
        if fields.camera != view:
            return []
        return (np.array(fields.corners_px) / self.scene.size(view)[::-1]).tolist()

    def _zones_in(self, view: str | None, camera: Camera) -> Record:
        places = {}
        for name, (corners_m, drawn_in) in self.outlines.items():
            corners_m = corners_m if view else corners_m * (1, 1, 0)
            if self._share_a_floor(view, drawn_in) and (place := _place(camera, corners_m)):
                places[name] = place | {"handles": self._handles(name, view, camera, corners_m)}
        return places

    def _readable_in(self, camera: Camera, name: str) -> list[Any]:
        parts = shapely.get_parts(self.readable[name])
        rings = map(shapely.get_coordinates, shapely.get_rings(parts[shapely.area(parts) > 0]))
        return [place["corners"] for ring in rings if (place := _place(camera, ring))]

    def _blind_in(self, camera: Camera, name: str) -> list[Record]:
        return [
            {"key": "blind_m", "index": index, "camera": name} | (_place(camera, corners_m) or {})
            for index, corners_m in enumerate(
                np.array(own)[:, :2] for own in self.scene.camera_fields(name).blind_m
            )
        ]

    def camera(self, name: str) -> Record:
        scene = self.scene
        record: Record = {"name": name, "zones": {}, "blind": [], "apart": name in self.apart}
        with _noting(record):
            source = scene.source(name)[0]
            record |= {"source": source_in_words(source), "live": not isinstance(source, Path)}
            record["edition"] = scene.edition(source)
            if isinstance(source, Path):  # a stream may be slow to answer
                scene.picture(name)
            for index, corners_px in enumerate(scene.camera_fields(name).blind_px):
                corners = np.divide(corners_px, scene.size(name)[::-1]).tolist()
                record["blind"].append(
                    {"key": "blind_px", "index": index, "camera": name, "corners": corners}
                )
            if scene.is_calibrated(name):
                self._calibration(record, scene.mounted(name), scene.pictures.get(source))
        return record

    def _calibration(self, record: Record, mounted: SiteCamera, picture: np.ndarray | None) -> None:
        name, camera = record["name"], mounted.camera
        size = camera.size if picture is None else camera.for_image(picture, "Its picture").size
        self.readable[name] = _readable(mounted, size)
        around_m = floor_in_view(camera)
        if people := self.scene.draft.state.people.get(name):
            own = camera.resized(people.size)
            record["area_factor"] = float(np.exp(Z_90 * area_spread(own, people.trodden_px(own))))
        record["blind"] += self._blind_in(camera, name)
        record |= {
            "height_m": camera.centre_m[2],
            "down_deg": -camera.pitch_deg,
            "error_m": mounted.error_m,
            "grid": _grid(camera, around_m, posts=True),
            "readable": self._readable_in(camera, name),
            "zones": self._zones_in(name, camera),
        }

    def plan(self) -> Record:
        scene = self.scene
        record: Record = {"image": None, "zones": {}, "blind": [], "cameras": [], "ratio": 1}
        record["placed"] = "plan" in scene.draft.fields
        with _noting(record):
            plan, image = scene.camera(None), scene.plan_image()
            record |= {"image": image and str(image), "ratio": plan.size[1] / plan.size[0]}
            frame_m = np.pad(on_floor(plan, _FRAME), ((0, 0), (0, 1)))
            record |= {"grid": _grid(plan, frame_m, False), "zones": self._zones_in(None, plan)}
            for name, camera in scene.joined().items():
                if name in self.readable:
                    at = _shares(plan, camera.centre_m * (1, 1, 0))
                    seen = self._readable_in(plan, name)
                    record["cameras"].append({"name": name, "at": at, "readable": seen})
                    record["blind"] += self._blind_in(plan, name)
        return record

    def zone(self, name: str, given: Record) -> Record:
        record: Record = {"name": name} | {k: str(given.get(k, "")) for k in get_args(Setting)}
        with _noting(record):
            corners_m, drawn_in = self.scene.corners_m(name), self.outlines[name][1]
            outline = shapely.Polygon(corners_m[:, :2])
            record |= {"area_m2": outline.area, "camera": drawn_in}
            if drawn_in is not None:
                spread = seen_area_spread(self.scene.camera(drawn_in), corners_m)
                record["area_factor"] = float(np.exp(Z_90 * spread))
            if not corners_m[:, 2].any():
                floors = [f for n, f in self.readable.items() if self._share_a_floor(n, drawn_in)]
                seen = (outline & shapely.union_all(floors)).area / outline.area
                record["seen_share"] = seen if seen < LEAST_SEEN else None
            zone_fields(name, given)
        return record


def layout(scene: Scene) -> Record:
    draft, parts = scene.draft, _Layout(scene)
    cameras = list(map(parts.camera, draft.fields["cameras"]))  # first: the rest needs their sight
    return {
        "file": draft.path.name,
        "path": str(draft.path),
        "root": None if draft.root == draft.path.parent.resolve() else str(draft.root),
        "name": str(draft.fields.get("name", "")),
        "unsaved": draft.unsaved,
        "undoable": bool(draft.earlier),
        "lack": draft.lack(),
        "level_m": scene.level_m,
        "post_m": POST_M,
        "cameras": cameras,
        "plan": parts.plan(),
        "zones": [parts.zone(*zone) for zone in draft.fields["zones"].items()],
    }
