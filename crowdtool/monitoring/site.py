"""A site: cameras, zones and limits, and how it is built from its file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import shapely
from scipy.interpolate import griddata
from scipy.ndimage import distance_transform_edt

from crowdtool.errors import InputError, did_you_mean
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.camera_file import resolved
from crowdtool.geometry.rig import check_placed
from crowdtool.io.files import read_text
from crowdtool.io.schemas import checked
from crowdtool.io.settings import MAX_YAML_BYTES, existing, read_yaml, shown
from crowdtool.io.streams import source_of
from crowdtool.monitoring.alarm_settings import ReceiverFields, Retention
from crowdtool.monitoring.alarms import HOLD_S
from crowdtool.monitoring.correction_file import correction_path
from crowdtool.monitoring.drawn import cast_zone, in_calibration, seen_area_spread
from crowdtool.monitoring.picture_settings import PictureSettings
from crowdtool.monitoring.site_file import CameraFields, SiteFile, ZoneFields

# Fruin's levels of service: the people per m² at which B to F begin.
USES = {
    "walkway": (0.31, 0.43, 0.72, 1.08, 2.15),
    "stairs": (0.54, 0.72, 1.08, 1.54, 2.69),
    "queue": (0.83, 1.08, 1.54, 3.59, 5.38),
}
CELL_M, MARGIN_M = 0.1, 1.0
MAX_AREA_M2 = 40_000


def within(outline: Any, points_m: np.ndarray) -> np.ndarray:
    return shapely.contains_xy(outline, points_m[..., 0], points_m[..., 1])


@dataclass(frozen=True, eq=False)
class Zone:
    """A polygon of floor, with the limits at which its alarms come on."""

    corners_m: np.ndarray  # (K, 3)
    use: str
    max_people_per_m2: float
    max_kn_per_m2: float | None = None
    max_patch_people_per_m2: float | None = None  # in any 2 x 2 m; None is the default rule
    max_people: float | None = None
    hold_s: float = HOLD_S  # for which a limit must be reached before its state changes
    drawn_in: str | None = None  # the camera in whose pixels it was given
    area_spread: float = 0.0  # that its cameras' errors give it, as in `geometry.uncertainty`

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
    """A calibrated camera of a site, and where its pictures come from."""

    camera: Camera
    source: Path | str | int = field(default="", repr=False)  # recording, stream URL or device
    fps: float | None = None  # of a folder's numbers
    reference: Path | None = None  # what it showed when it was calibrated
    blind_m: tuple[np.ndarray, ...] = ()  # polygons of floor that something hides from it
    certificate: Path | Literal["any"] | None = None  # to trust, in place of the system's
    error_m: float | None = None  # of its calibration, if that was measured
    blind_px: tuple[np.ndarray, ...] = ()  # polygons of its picture, in the pixels of `camera`
    size_assumed: bool = False  # polygons were drawn in its pixels, at a size that was not given

    def for_image(self, image: np.ndarray, source: object) -> Camera:
        """As `Camera.for_image`."""
        camera = self.camera.for_image(image, source)
        if self.size_assumed and camera.size != self.camera.size:
            sent, calibrated = (list(own.size[::-1]) for own in (camera, self.camera))
            raise InputError(
                f"{source} has pictures of another size than its calibration, so corners in its "
                f"pixels could be of either. Give it 'size_px: {sent}' if you drew on its "
                f"pictures, or else 'size_px: {calibrated}'."
            )
        return camera


@dataclass(frozen=True, eq=False)
class Site:
    """The cameras and zones of one place, by name, as its site file describes them."""

    name: str
    cameras: dict[str, SiteCamera]
    zones: dict[str, Zone]
    mean_mass_kg: float | None = None
    interval_s: float = 0.5
    pictures: PictureSettings = field(default_factory=PictureSettings)
    hold_s: float = HOLD_S  # of faults
    receivers: dict[str, ReceiverFields] = field(default_factory=dict)
    retention: Retention = field(default_factory=Retention)
    start_s: float | None = None  # when a recording's first frame was taken, since 1970
    correction: Path | None = None  # the file that `crowdtool validate` stored for it

    @property
    def live(self) -> bool:
        return not isinstance(next(iter(self.cameras.values())).source, Path)

    def ground(self) -> Grid:
        """Around every zone, at their heights."""
        corners_m = np.vstack([zone.corners_m for zone in self.zones.values()])
        flat = _around(corners_m)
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


def _around(corners_m: np.ndarray) -> Grid:
    """Level with the lowest of (K, 3) corners."""
    low, high = corners_m[:, :2].min(0) - MARGIN_M, corners_m[:, :2].max(0) + MARGIN_M
    return Grid(tuple((high - low)[::-1]), CELL_M, tuple(low), "m", float(corners_m[:, 2].min()))


def certificate_of(name: str, where: str, folder: Path) -> Path | Literal["any"]:
    if name.lower() == "any":
        return "any"
    path = existing(name, where, folder)
    if "-----BEGIN CERTIFICATE-----" not in read_text(path, "PEM certificate", MAX_YAML_BYTES):
        raise InputError(f"{where}: {path} holds no certificate. Give a PEM file, or 'any'.")
    return path


def _drawn(corners_px: Any, given: CameraFields, camera: Camera, where: str) -> np.ndarray:
    width, height = given.size_px or camera.size[::-1]
    camera.for_size((height, width), f"{where}: its camera's size_px")
    return in_calibration(np.array(corners_px), (width, height), camera, where)


def mounted_from(given: CameraFields, where: str, folder: Path) -> SiteCamera:
    calibration, at, beside = resolved(given.calibration, f"{where}.calibration", folder)
    reference = None
    if given.reference:
        reference = existing(given.reference, f"{where}.reference", folder)
    elif calibration.reference:
        reference = existing(calibration.reference, f"{at}: reference", beside)
    source = source_of(given.source, f"{where}.source", folder)
    if (isinstance(source, Path) and source.is_dir()) != (given.fps is not None):
        raise InputError(
            f"{where}.fps: a folder of images needs it, and nothing else does. It is how much the "
            "images' numbers grow in a second."
        )
    trusted, camera = given.certificate, calibration.camera(at, beside)
    return SiteCamera(
        camera,
        source,
        given.fps,
        reference,
        tuple(map(np.array, given.blind_m)),
        certificate_of(trusted, f"{where}.certificate", folder) if trusted else None,
        calibration.error_m,
        tuple(_drawn(own, given, camera, f"{where}.blind_px") for own in given.blind_px),
    )


def _zone(given: ZoneFields, site: SiteFile, cameras: dict[str, SiteCamera], where: str) -> Zone:
    if (name := given.camera) is None:
        corners_m, placing = np.array(given.corners_m), [own.camera for own in cameras.values()]
    elif name in cameras:
        camera, at = cameras[name].camera, f"{where}.corners_px"
        corners_px = _drawn(given.corners_px, site.cameras[name], camera, at)
        corners_m, placing = cast_zone(camera, corners_px, given.level_m or 0.0, at), [camera]
    else:
        raise InputError(
            f"{where}.camera: there is no camera '{shown(name)}'. {did_you_mean(name, cameras)}"
        )
    limits = given.model_dump(exclude={"corners_m", "camera", "corners_px", "level_m"})
    # Cameras that were fitted to the same people or marks err alike, so they do not average out.
    spread = max(seen_area_spread(camera, corners_m) for camera in placing)
    return Zone(corners_m, **limits, drawn_in=name, area_spread=spread)


def _check_zones(zones: dict[str, Zone], where: str) -> None:
    extent_m = np.ptp(np.vstack([zone.corners_m[:, :2] for zone in zones.values()]), axis=0)
    if np.prod(extent_m + 2 * MARGIN_M) > MAX_AREA_M2:
        raise InputError(
            f"{where}: they span {extent_m[0]:g} x {extent_m[1]:g} m, over the limit of "
            f"{MAX_AREA_M2:,} m². Check that the corners are in metres, or well below the "
            "horizon if they are in pixels. Or split the site."
        )
    names, outlines = list(zones), [zone.outline for zone in zones.values()]
    for i, j in shapely.STRtree(outlines).query(outlines).T:
        if i < j and (shared := outlines[i] & outlines[j]).area > 0.1:
            at_m = shapely.get_coordinates(shared.representative_point())
            if abs(zones[names[i]].height_m(at_m) - zones[names[j]].height_m(at_m))[0] > 0.3:
                raise InputError(
                    f"{where}: '{names[i]}' and '{names[j]}' overlap at different heights. Give "
                    "each level its own site file."
                )


def read_site_file(path: Path) -> SiteFile:
    """Its fields, with their defaults. The files that it names are not opened."""
    given = checked(SiteFile, read_yaml(path, "site file"), path)
    given.name = path.stem if given.name is None else given.name
    for zone in given.zones.values():
        zone.hold_s = given.hold_s if zone.hold_s is None else zone.hold_s
    return given


def read_site(path: Path, root: Path | None = None) -> Site:
    """Read and check a site file.

    Paths in it are relative to `root`, by default its own folder.
    """
    given = read_site_file(path)
    cameras, drawn_in = {}, {zone.camera for zone in given.zones.values()}
    for name, fields in given.cameras.items():
        mounted = mounted_from(fields, f"{path}: cameras.{shown(name)}", root or path.parent)
        drawn = name in drawn_in or bool(fields.blind_px)
        cameras[name] = replace(mounted, size_assumed=drawn and fields.size_px is None)
    zones = {
        name: _zone(zone, given, cameras, f"{path}: zones.{shown(name)}")
        for name, zone in given.zones.items()
    }
    _check_zones(zones, f"{path}: zones")
    corners_m = [zone.corners_m for zone in zones.values()]
    # A zoomed camera may see a small zone and miss every sample of a large site.
    areas = [_around(np.vstack(corners_m)), *map(_around, corners_m)]
    for name, mounted in cameras.items():
        check_placed(mounted.camera, areas, f"{path}: cameras.{shown(name)}")
    if len({isinstance(camera.source, Path) for camera in cameras.values()}) > 1:
        raise InputError(f"{path}: cameras: either all sources are recordings, or all are live.")
    interval_s = given.interval_s or Site.interval_s
    passed_on = "name", "mean_mass_kg", "pictures", "hold_s", "receivers", "retention"
    settings = {name: getattr(given, name) for name in passed_on}
    settings["correction"] = stored if (stored := correction_path(path)).exists() else None
    return Site(cameras=cameras, zones=zones, interval_s=interval_s, **settings)
