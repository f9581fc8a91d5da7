"""The schema of the site file."""

from typing import Annotated, Any, Literal, get_args

import shapely
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from crowdtool.geometry.camera_file import CameraEntry
from crowdtool.geometry.polygons import MAX_CORNERS, polygon_px
from crowdtool.io.schemas import Name, Schema, between, choice, listed, named, refuse_decimal_commas
from crowdtool.io.settings import number
from crowdtool.monitoring.alarm_settings import MAX_RECEIVERS, ReceiverFields, Retention
from crowdtool.monitoring.alarms import HOLD_S
from crowdtool.monitoring.picture_settings import PictureSettings

MAX_CAMERAS, MAX_ZONES = 64, 200
Use = Literal["walkway", "stairs", "queue"]


def _corners(node: Any) -> list[list[float]]:
    rows = node if isinstance(node, list) else []
    lengths = {len(row) if isinstance(row, list) else 0 for row in rows}
    if not 3 <= len(rows) <= MAX_CORNERS or lengths not in ({2}, {3}):
        raise ValueError(
            f"expected 3 to {MAX_CORNERS} corners, all [x, y] or all [x, y, height], with a point "
            "as the decimal mark."
        )
    corners_m = [[number(text, "", -1e7, 1e7) for text in row] for row in rows]
    refuse_decimal_commas(rows, [2])
    if not (outline := shapely.Polygon(corners_m)).is_valid or outline.area < 1:
        raise ValueError(
            "its sides cross, or it is smaller than 1 m². List the corners in metres, in order "
            "around it."
        )
    return [[*corner, 0.0][:3] for corner in corners_m]


_Polygon = Annotated[list[list[float]], BeforeValidator(_corners)]
_PixelPolygon = Annotated[
    list[list[float]], BeforeValidator(lambda node: polygon_px(node, "").tolist())
]
_Hold = Annotated[float, between(0, 600)]


class ZoneFields(Schema):
    corners_m: _Polygon | None = None
    camera: Name | None = None
    corners_px: _PixelPolygon | None = None
    level_m: Annotated[float, between(-1e4, 1e4, thousands=True)] | None = None
    use: Annotated[Use, choice(get_args(Use))]
    max_people_per_m2: Annotated[float, between(0.01, 8)]
    max_kn_per_m2: Annotated[float, between(0.01, 20)] | None = None
    max_patch_people_per_m2: Annotated[float, between(0.01, 10)] | None = None
    max_people: Annotated[float, between(1, 320_000, thousands=True)] | None = None
    hold_s: _Hold | None = None

    @model_validator(mode="after")
    def _one_outline(self) -> ZoneFields:
        in_pixels = self.camera, self.corners_px
        if self.corners_m is None and None in in_pixels:
            raise ValueError("add the field 'corners_m', or both 'camera' and 'corners_px'.")
        if self.corners_m is not None and (any(in_pixels) or self.level_m is not None):
            raise ValueError("'corners_m' does not go with 'camera', 'corners_px' or 'level_m'.")
        return self


class CameraFields(Schema):
    source: Annotated[Name, WithJsonSchema({"type": ["string", "integer"]})]
    calibration: CameraEntry
    fps: Annotated[float, between(1e-4, 1e6)] | None = None
    reference: Name | None = None
    blind_m: list[_Polygon] = []  # noqa: RUF012
    blind_px: list[_PixelPolygon] = []  # noqa: RUF012
    size_px: Annotated[list[Annotated[int, Field(ge=1)]], listed(2)] | None = None
    certificate: Name | None = None


class PlanFields(Schema):
    """An image of the floor for `crowdtool setup`, and where its upper corners lie."""

    image: Name
    top_left_m: Annotated[list[float], listed(2)]
    top_right_m: Annotated[list[float], listed(2)]


class SiteFile(Schema):
    """Cameras, the zones that they watch, and the zones' limits."""

    cameras: Annotated[dict[str, CameraFields], named(MAX_CAMERAS, "cameras")]
    zones: Annotated[dict[str, ZoneFields], named(MAX_ZONES, "zones")]
    name: Annotated[str, BeforeValidator(str)] | None = None
    mean_mass_kg: Annotated[float, between(10, 200)] | None = None
    interval_s: Annotated[float, between(0.01, 3600)] | None = None
    hold_s: _Hold = HOLD_S
    receivers: Annotated[dict[str, ReceiverFields], named(MAX_RECEIVERS, "receivers")] = {}  # noqa: RUF012
    retention: Retention = Retention()
    pictures: PictureSettings = PictureSettings()
    plan: PlanFields | None = None
