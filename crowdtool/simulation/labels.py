"""The contents of label files, in the two papers' formats with our additions."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from crowdtool.bodies.skeleton import HEAD_KEYPOINT
from crowdtool.geometry import Camera
from crowdtool.simulation.layout import VISIBLE_BELOW
from crowdtool.simulation.rendering.view import View
from crowdtool.simulation.simulator import Frame


def adds_volume(view: View) -> np.ndarray:
    """(N,) who counts in a view: those with a visible keypoint, which is always in frame."""
    return view.occlusion.min(1) < VISIBLE_BELOW


def _rounded(values: np.ndarray, decimals: int) -> np.ndarray:
    floats = values.dtype.kind == "f"
    return np.ascontiguousarray(values.astype(np.float64).round(decimals) if floats else values)


def _distortion(camera: Camera) -> list[float]:
    return [float(getattr(camera.lens, "k1", 0)), 0.0, 0.0, 0.0, 0.0]


def frame_labels(frame: Frame, kept: np.ndarray | slice = slice(None)) -> dict[str, Any]:
    """What is true of an instant, whichever camera sees it."""
    weather, hour = frame.shot.conditions
    people = {name: _rounded(values[kept], 4) for name, values in frame.world.crowd.facts.items()}
    return {"place": frame.scene.place.kind, "weather": weather, "hour": round(hour, 2), **people}


def view_labels(view: View, kept: np.ndarray | slice = slice(None)) -> dict[str, Any]:
    return {
        "out_frame_per_joint": (~view.in_frame[kept]).astype(np.uint8),
        # Rounded down, so that no level crosses the threshold of visibility.
        "occlusion_per_joint_level": np.floor(view.occlusion[kept] * 100) / 100,
        "box_px": _rounded(view.box_px[kept], 1),
        "visible_box_px": view.visible_box_px[kept],
    }


def anthropos_labels(frame: Frame, view: View) -> dict[str, Any]:
    kept, camera = adds_volume(view), view.camera
    shares_m3 = _rounded(frame.world.crowd.keypoint_volume_l[kept] / 1000, 7)
    return {
        "human_num": int(kept.sum()),
        "points": np.ascontiguousarray(np.dstack([view.keypoints_px[kept].round(2), shares_m3])),
        **view_labels(view, kept),
        **frame_labels(frame, kept),
        "camera": {
            "intrinsics": camera.intrinsics.tolist(),
            "rotation": camera.rotation.tolist(),
            "translation_m": camera.translation_m.tolist(),
            "distortion": _distortion(camera),
        },
    }


def keypoint_labels(view: View) -> dict[str, Any]:
    """What SynMVCrowd's format has no place for, for everyone in the frame."""
    return {"keypoints_px": _rounded(view.keypoints_px, 1), **view_labels(view)}


def synmvcrowd_labels(frame: Frame, view: View) -> dict[str, Any]:
    assert frame.scene.site is not None
    crowd, camera, region_m = frame.world.crowd, view.camera, frame.scene.site.region_m
    columns = (
        crowd.facts["ids"],
        crowd.keypoints_m[:, HEAD_KEYPOINT],
        crowd.facts["volume_l"],
        view.keypoints_px[:, HEAD_KEYPOINT, ::-1],
        view.occlusion[:, HEAD_KEYPOINT] < VISIBLE_BELOW,
    )
    (height, width), low_m = camera.size, np.floor(region_m.min(0))
    # At 4 cells per metre with no padding, the format's quarter sizes are plain metres.
    side_x, side_y = (np.ceil(region_m.max(0)) - low_m).tolist()
    weather, hour = frame.shot.conditions
    return {
        "image_info": [
            {"idx": idx, "world": head_m, "volume_l": litres, "pixel": at if seen else None}
            for idx, head_m, litres, at, seen in zip(*(_rounded(c, 3).tolist() for c in columns))
        ],
        "wld_map_paras": [1, 4, 0, 0, side_y, side_x, 0, 1.75, *low_m.tolist()],
        "roi": _rounded(region_m, 3),
        "ground_profile_m": _rounded(frame.scene.place.profile_m, 3),
        "weather": weather,
        "timeInfo": [int(hour), int(hour % 1 * 60)],
        "image_size": [height, width],
        "cameraMatrix": (camera.intrinsics / [[width], [height], [1]]).tolist(),
        "distCoeffs": _distortion(camera),
        "rvec": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
        "tvec": camera.translation_m.tolist(),
        "camera": {"location": camera.centre_m.tolist()},
    }
