"""What one recipe can mix: kinds of scene, which replace some of its fields, and of camera."""

from typing import Any, NamedTuple


class Mount(NamedTuple):
    """Where a rig's camera stands. Pairs are ranges to draw from."""

    half_widths: float  # of the region, from the camera to where it aims
    beyond_m: tuple[float, float]  # added to that
    pitch_deg: tuple[float, float]


MOUNTS = {
    "low": Mount(1.2, (0.5, 4.0), (8.0, 22.0)),
    "pole": Mount(1.2, (2.0, 14.0), (20.0, 55.0)),
    "overhead": Mount(1.0, (2.0, 18.0), (55.0, 89.0)),
    "far": Mount(1.0, (25.0, 95.0), (8.0, 45.0)),
}

_MEASURABLE = dict(
    people=(10, 120),
    skew=1.6,
    empty_share=0.0,
    per_m2=(0.06, 1.0),
    px_per_m=(25.0, 70.0),
    head_px=(4.6, 19.0),
    distance_m=(7.0, 30.0),
    pitch_deg=(12.0, 60.0),
    fov_deg=(12.0, 70.0),
)
_ONE_CAMERA: dict[str, dict[str, Any]] = {
    "ordinary": {},
    # Near enough, and few enough, for the size of each body to show.
    "measurable": _MEASURABLE | dict(level=True),
    "measurable_near": _MEASURABLE
    | dict(px_per_m=(28.0, 80.0), head_px=(4.5, 40.0), distance_m=(8.0, 20.0)),
    "dense": dict(
        people=(250, 1200),
        skew=1.6,
        empty_share=0.0,
        per_m2=(0.5, 3.0),
        px_per_m=(14.0, 40.0),
        distance_m=(14.0, 45.0),
        pitch_deg=(12.0, 50.0),
        fov_deg=(12.0, 60.0),
    ),
    "overhead": dict(
        people=(1, 400),
        per_m2=(0.05, 3.0),
        px_per_m=(18.0, 80.0),
        distance_m=(7.0, 35.0),
        pitch_deg=(58.0, 89.0),
        fov_deg=(12.0, 75.0),
        level=True,
    ),
    "ceiling": dict(
        people=(1, 70),
        skew=2.0,
        per_m2=(0.1, 2.0),
        camera_height_m=(3.0, 6.0),
        distance_m=(2.0, 10.0),
        pitch_deg=(30.0, 89.0),
        fov_deg=(50.0, 90.0),
        level=True,
    ),
    "eye_level": dict(
        people=(1, 150),
        skew=2.5,
        camera_height_m=(1.4, 2.4),
        distance_m=(3.0, 25.0),
        pitch_deg=(2.0, 12.0),
        fov_deg=(20.0, 55.0),
        head_px=(4.0, 160.0),
        level=True,
    ),
    "zoomed": dict(
        people=(1, 600),
        skew=3.0,
        per_m2=(0.05, 2.5),
        px_per_m=(16.0, 70.0),
        distance_m=(30.0, 100.0),
        pitch_deg=(7.0, 45.0),
        fov_deg=(5.0, 45.0),
        level=True,
    ),
    "things": dict(
        people=(1, 8), empty_share=0.7, clutter_share=1.0, distance_m=(2.5, 12.0), level=True
    ),
}
RIG_SETUPS: dict[str, dict[str, Any]] = {
    "busy": {"fill": True, "per_m2": (0.3, 3.0), "rig.scale": (0.85, 2.2)},
    "packed": dict(
        fill=True,
        per_m2=(3.4, 6.0),
        packed_per_m2=(4.0, 6.0),
        formations=(0, 1, 0, 0, 0),
    ),
    "sparse": {"people": (1, 110), "skew": 1.5, "empty_share": 0.15, "rig.scale": (1.0, 2.8)},
    # A handful of people, and every camera close by at about head height.
    "courtyard": {
        "people": (1, 14),
        "empty_share": 0.04,
        "distance_m": (4.5, 7.5),
        "pitch_deg": (8.0, 20.0),
        "fov_deg": (30.0, 50.0),
        "level": True,
        "rig.mounts": (),
        "rig.scale": (0.8, 1.25),
    },
}
SETUPS = _ONE_CAMERA | RIG_SETUPS
