"""The site file: cameras, zones and limits."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
import shapely
from scipy.interpolate import griddata
from scipy.ndimage import distance_transform_edt

from crowdtool.errors import InputError, did_you_mean
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.rig import camera_from, check_placed
from crowdtool.io.settings import fields, named, number, read_yaml
from crowdtool.io.streams import SCHEMES

# Fruin's levels of service: the people per m² at which B to F begin.
USES = {
    "walkway": (0.31, 0.43, 0.72, 1.08, 2.15),
    "stairs": (0.54, 0.72, 1.08, 1.54, 2.69),
    "queue": (0.83, 1.08, 1.54, 3.59, 5.38),
}
CELL_M, MARGIN_M = 0.1, 1.0
MAX_AREA_M2, MAX_CAMERAS, MAX_ZONES, MAX_CORNERS = 40_000, 64, 200, 1000


def within(outline: Any, points_m: np.ndarray) -> np.ndarray:
    return shapely.contains_xy(outline, points_m[..., 0], points_m[..., 1])


@dataclass(frozen=True, eq=False)
class Zone:
    corners_m: np.ndarray  # (K, 3)
    use: str
    max_people_per_m2: float
    max_kn_per_m2: float | None = None
    max_patch_people_per_m2: float | None = None  # in any 2 x 2 m; None is the default rule

    @property
    def outline(self) -> shapely.Polygon:
        return shapely.Polygon(self.corners_m[:, :2])

    def height_m(self, points_m: np.ndarray) -> np.ndarray:
        """Flat between the corners; beyond them, that of the nearest."""
        at, heights = self.corners_m[:, :2], self.corners_m[:, 2]
        between = griddata(at, heights, points_m)
        return np.where(np.isnan(between), griddata(at, heights, points_m, "nearest"), between)


@dataclass(frozen=True, eq=False)
class SiteCamera:
    camera: Camera
    source: Path | str | int = field(default="", repr=False)  # recording, stream URL or device
    fps: float | None = None  # of a folder's numbers
    reference: Path | None = None  # what it showed when it was calibrated
    blind_m: tuple[np.ndarray, ...] = ()  # polygons of floor that something hides from it
    certificate: Path | Literal["any"] | None = None  # to trust, in place of the system's


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    cameras: dict[str, SiteCamera]
    zones: dict[str, Zone]
    mean_mass_kg: float | None = None
    interval_s: float = 0.5

    @property
    def live(self) -> bool:
        return not isinstance(next(iter(self.cameras.values())).source, Path)

    def ground(self) -> Grid:
        """Around every zone, at their heights."""
        corners_m = np.vstack([zone.corners_m for zone in self.zones.values()])
        low, high = corners_m[:, :2].min(0) - MARGIN_M, corners_m[:, :2].max(0) + MARGIN_M
        flat = Grid(tuple((high - low)[::-1]), CELL_M, tuple(low), "m", float(corners_m[0, 2]))
        if not np.ptp(corners_m[:, 2]):
            return flat
        centres_m, levels_m = flat.world_points_m([0])[:, :, 0, :2], np.full(flat.size, np.nan)
        for zone in self.zones.values():
            inside = within(zone.outline.buffer(CELL_M), centres_m)
            levels_m[inside] = zone.height_m(centres_m[inside])
        nearest = distance_transform_edt(
            np.isnan(levels_m), return_distances=False, return_indices=True
        )
        return Grid(flat.extent, CELL_M, flat.origin, "m", levels_m[tuple(nearest)])


def _polygon(node: Any, where: str) -> np.ndarray:
    rows = node if isinstance(node, list) else []
    lengths = {len(row) if isinstance(row, list) else 0 for row in rows}
    if not 3 <= len(rows) <= MAX_CORNERS or lengths not in ({2}, {3}):
        raise InputError(
            f"{where}: expected 3 to {MAX_CORNERS} corners, all [x, y] or all [x, y, height], "
            "with a point as the decimal mark."
        )
    corners_m = np.array([[number(text, where, -1e7, 1e7) for text in row] for row in rows])
    if not (outline := shapely.Polygon(corners_m[:, :2])).is_valid or outline.area < 1:
        raise InputError(
            f"{where}: its sides cross, or it is smaller than 1 m². List the corners in metres, "
            "in order around it."
        )
    return np.pad(corners_m, ((0, 0), (0, 3 - corners_m.shape[1])))


def _optional(given: dict[str, Any], key: str, where: str, low: float, high: float) -> float | None:
    return number(given[key], f"{where}{key}", low, high) if key in given else None


def _zone(node: Any, where: str) -> Zone:
    given = fields(node, where, ["corners_m", "use", "max_people_per_m2"], ["max_kn_per_m2"])
    if (use := str(given["use"]).lower()) not in USES:
        raise InputError(f"{where}.use: '{use}' is not known. {did_you_mean(use, USES)}")
    return Zone(
        _polygon(given["corners_m"], f"{where}.corners_m"),
        use,
        number(given["max_people_per_m2"], f"{where}.max_people_per_m2", 0.01, 8),
        _optional(given, "max_kn_per_m2", f"{where}.", 0.01, 20),
    )


def _file(node: Any, where: str, folder: Path) -> Path:
    if not isinstance(node, str) or not node:
        raise InputError(f"{where}: expected a path.")
    if not (path := folder / Path(node).expanduser()).exists():
        raise InputError(f"{where}: {path} does not exist.")
    return path


def _source(node: Any, where: str, folder: Path) -> Path | str | int:
    device = re.fullmatch(r"(?:device ?|/dev/video)?(\d{1,3})", str(node), re.IGNORECASE)
    if device and not (str(node).isdigit() and (folder / node).exists()):
        return int(device[1])
    if "://" not in str(node):
        return _file(node, where, folder)
    scheme, _, rest = str(node).partition("://")
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{where}: a stream's address starts with one of {', '.join(SCHEMES)}.")
    return f"{scheme.lower()}://{rest}"


def _camera(node: Any, where: str, folder: Path) -> SiteCamera:
    given = fields(node, where, ["source", "calibration"], ["fps", "reference", "blind_m"])
    calibration, at, beside = given["calibration"], f"{where}.calibration", folder
    if not isinstance(calibration, dict):
        path = _file(calibration, at, folder)
        calibration, at, beside = read_yaml(path, "camera file"), str(path), path.parent
    reference = None
    if isinstance(calibration, dict) and "reference" in calibration:
        picture = calibration.pop("reference")
        reference = None if "reference" in given else _file(picture, f"{at}: reference", beside)
    if "reference" in given:
        reference = _file(given["reference"], f"{where}.reference", folder)
    source = _source(given["source"], f"{where}.source", folder)
    if (isinstance(source, Path) and source.is_dir()) != ("fps" in given):
        raise InputError(
            f"{where}.fps: a folder of images needs it, and nothing else does. It is how much the "
            "images' numbers grow in a second."
        )
    if not isinstance(blind := given.get("blind_m", []), list):
        raise InputError(f"{where}.blind_m: expected a list of polygons.")
    return SiteCamera(
        camera_from(calibration, at, beside),
        source,
        _optional(given, "fps", f"{where}.", 1e-4, 1e6),
        reference,
        tuple(_polygon(polygon, f"{where}.blind_m") for polygon in blind),
    )


def _check_zones(zones: dict[str, Zone], where: str) -> None:
    extent_m = np.ptp(np.vstack([zone.corners_m[:, :2] for zone in zones.values()]), axis=0)
    if np.prod(extent_m + 2 * MARGIN_M) > MAX_AREA_M2:
        raise InputError(
            f"{where}: they span {extent_m[0]:g} x {extent_m[1]:g} m, over the limit of "
            f"{MAX_AREA_M2:,} m². Check that the corners are in metres, or split the site."
        )
    for (name, zone), (other_name, other) in combinations(zones.items(), 2):
        if (shared := zone.outline & other.outline).area > 0.1:
            at_m = shapely.get_coordinates(shared.representative_point())
            if abs(zone.height_m(at_m) - other.height_m(at_m))[0] > 0.3:
                raise InputError(
                    f"{where}: '{name}' and '{other_name}' overlap at different heights. Give each "
                    "level its own site file."
                )


def read_site(path: Path, root: Path | None = None) -> Site:
    """Paths in it are relative to `root`, by default its own folder."""
    given = fields(
        read_yaml(path, "site file"),
        str(path),
        ["cameras", "zones"],
        ["name", "mean_mass_kg", "interval_s"],
    )
    cameras, zones = (named(given[key], f"{path}: {key}") for key in ("cameras", "zones"))
    if len(cameras) > MAX_CAMERAS or len(zones) > MAX_ZONES:
        raise InputError(f"{path}: over the limit of {MAX_CAMERAS} cameras or {MAX_ZONES} zones.")
    site = Site(
        str(given.get("name", path.stem)),
        {
            name: _camera(node, f"{path}: cameras.{name}", root or path.parent)
            for name, node in cameras.items()
        },
        {name: _zone(node, f"{path}: zones.{name}") for name, node in zones.items()},
        _optional(given, "mean_mass_kg", f"{path}: ", 10, 200),
        _optional(given, "interval_s", f"{path}: ", 0.01, 3600) or Site.interval_s,
    )
    if len({isinstance(camera.source, Path) for camera in site.cameras.values()}) > 1:
        raise InputError(f"{path}: cameras: either all sources are recordings, or all are live.")
    _check_zones(site.zones, f"{path}: zones")
    ground = site.ground()
    for name, mounted in site.cameras.items():
        check_placed(mounted.camera, ground, f"{path}: cameras.{name}")
    return site
