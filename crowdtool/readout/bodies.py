"""Each person cut out upright at one scale, for a network that reads their size."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.geometry import Camera
from crowdtool.readout.intervals import TYPICAL_L
from crowdtool.structures import Bodies

# From crops and cues to (N, 5) `measures`, (N, 5) `spreads`, the (1,) `crowd_spread`, and `above`,
# whose first two columns are the angle from which each person is seen and its spread.
BODY_ARRAYS = "measures", "spreads", "crowd_spread", "above"
BodyRuntime = Callable[[np.ndarray, np.ndarray], Mapping[str, np.ndarray]]

CROP_SIZE, CROP_HEAD_PX, CROP_PX_PER_M = (96, 48), (24, 16), 40
MEASURES = "log volume", "log height", "log scale", "foot x", "foot y"
CUES = 7
TYPICAL_M, HEAD_M = 1.65, 1.5  # a typical person's height, and that of the middle of their head
MOST_MEASURED = 200  # in a larger crowd, these stand for the others
_HEAD_SPREAD_M, _STATURE_SPREAD = 0.25, 0.3


class Framing(NamedTuple):
    """How N people are cut out."""

    head_px: np.ndarray  # (N, 2)
    px_per_m: np.ndarray  # (N,) as first guessed
    axes: np.ndarray  # (N, 2, 2) whose columns are the image's pixels per metre right and down
    cues: np.ndarray  # (N, CUES)


def _by_camera(
    camera: Camera, head_px: np.ndarray, stature_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels per metre, the way down, and the camera's cues, the first of which is if they apply.

    Two things place a head along its ray: its height over the floor, which settles it for a high
    camera, and how large the person looks, which is all that a camera at eye level has. Where they
    cannot both hold, the person is not on the floor.
    """
    rays, eye_m = camera.rays(head_px), camera.centre_m
    by_size_m = camera.scale_at(eye_m + rays)[0] * TYPICAL_M / stature_px
    drop_m = -rays[:, 2] * by_size_m
    excess_m, variance = eye_m[2] - drop_m - HEAD_M, (_STATURE_SPREAD * drop_m) ** 2
    trust = variance / (variance + _HEAD_SPREAD_M**2)
    stretch = 1 + _STATURE_SPREAD**2 * drop_m * excess_m / (variance + _HEAD_SPREAD_M**2)
    applies = (excess_m**2 < 9 * (variance + _HEAD_SPREAD_M**2)) & (stretch > 0.35)
    heads_m = eye_m + rays * (by_size_m * stretch.clip(0.35))[:, None]
    px_per_m, down = camera.scale_at(heads_m)
    nearness = 2 / (by_size_m * stretch.clip(0.35)).clip(1)
    steep = -rays[:, 2]
    cues = [applies, trust, steep, nearness, 2 * steep * nearness, heads_m[:, 2] - HEAD_M]
    return px_per_m, down, np.column_stack(cues)


def frame_people(
    head_px: np.ndarray, stature_px: np.ndarray, down: np.ndarray, camera: Camera | None
) -> Framing:
    """`stature_px` is a person's height times the scale, and `down` as `Camera.scale_at` has it."""
    px_per_m, cues = stature_px / TYPICAL_M, np.zeros((len(head_px), CUES - 1))
    if camera is not None:
        with np.errstate(invalid="ignore"):  # beyond where a lens model folds back
            scale, way, told = _by_camera(camera, head_px, stature_px)
        applies = (told[:, 0] > 0) & np.isfinite(told).all(1) & (scale > 0)
        px_per_m = np.where(applies, scale, px_per_m)
        down, cues = (np.where(applies[:, None], *pair) for pair in ((way, down), (told, cues)))
    angle = np.arctan2(down[:, 0], down[:, 1])
    turn = np.stack([np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)], 1)
    axes = px_per_m[:, None, None] * turn.reshape(-1, 2, 2)
    detail = np.log(px_per_m / CROP_PX_PER_M).clip(-3, 1)
    return Framing(head_px, px_per_m, axes, np.column_stack([cues, detail]).astype(np.float32))


def cut_people(image: np.ndarray, head_px: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(N, *CROP_SIZE, 3), black beyond the image."""
    crops = np.empty((len(head_px), *CROP_SIZE, 3), np.uint8)
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.array(CROP_SIZE[::-1])
    for crop, head, step in zip(crops, head_px, axes / CROP_PX_PER_M):
        # A large person is sampled more finely and then averaged, so that nothing aliases.
        fine = min(max(round(np.hypot(*step[0])), 1), 4)
        reach = 1 + np.abs(step) @ size
        left, top = start = (head - reach).clip(0, np.subtract(image.shape[1::-1], 1)).astype(int)
        right, bottom = np.maximum(head + reach, start).astype(int) + 1
        corner = head - start + step @ (0.5 / fine - np.array(CROP_HEAD_PX)) - 0.5
        move = np.column_stack([step / fine, corner])
        cut = cv2.warpAffine(
            image[top:bottom, left:right], move, (fine * size).tolist(), flags=flags
        )
        cv2.resize(cut, size.tolist(), crop, interpolation=cv2.INTER_AREA)
    return crops


def encode_sizes(
    framing: Framing,
    volume_l: np.ndarray,
    height_m: np.ndarray,
    px_per_m: np.ndarray,
    foot_px: np.ndarray,
) -> np.ndarray:
    """(N, 5) `MEASURES`, which `measure_people` turns back."""
    sizes = np.log([volume_l / TYPICAL_L, height_m / TYPICAL_M, px_per_m / framing.px_per_m])
    foot_m = np.linalg.solve(framing.axes, (foot_px - framing.head_px)[..., None])[..., 0]
    return np.column_stack([*sizes, foot_m.clip(-4, 4)]).astype(np.float32)


def measure_people(
    runtime: BodyRuntime, image: np.ndarray, framing: Framing, down: np.ndarray
) -> Bodies:
    """Everyone's size. `down` places the feet of those in a large crowd who are not measured."""
    count = len(framing.head_px)
    measures, spreads, crowd_spread = np.zeros((count, 5)), np.zeros((count, 5)), 0.0
    above_rad = np.full((count, 2), np.nan)
    if count:
        chosen = np.linspace(0, count - 1, min(count, MOST_MEASURED)).round().astype(int)
        crops = cut_people(image, framing.head_px[chosen], framing.axes[chosen])
        found = runtime(crops, framing.cues[chosen])
        own, crowd_spread = found["measures"].astype(float), float(found["crowd_spread"][0])
        measures[:, :3] = np.log(np.exp(own[:, :3]).mean(0))
        measures[:, 4] = HEAD_M * np.hypot(*down.T)
        unexplained = np.abs(own - measures[chosen]).mean(0)
        spreads[:] = np.hypot(found["spreads"].mean(0), unexplained)
        measures[chosen], spreads[chosen] = own, found["spreads"]
        above_rad[chosen] = found["above"][:, :2]
    volume, height, scale = np.exp(measures[:, :3].T)
    return Bodies(
        foot_px=framing.head_px + (framing.axes * measures[:, None, 3:]).sum(2),
        px_per_m=scale * framing.px_per_m,
        height_m=height * TYPICAL_M,
        volume_l=volume * TYPICAL_L,
        above_rad=above_rad[:, 0],
        above_spread_rad=above_rad[:, 1],
        foot_spread_px=np.hypot(*spreads[:, 3:].T) * framing.px_per_m,
        scale_spread=spreads[:, 2],
        height_spread=spreads[:, 1],
        volume_spread=spreads[:, 0],
        crowd_spread=crowd_spread,
    )
