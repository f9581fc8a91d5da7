"""Standing, walking and sitting, with something for the arms to do."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from crowdtool.bodies import JOINTS
from crowdtool.bodies.skeleton import SIDES


class Action(IntEnum):
    STANDING = 0
    WALKING = 1
    SITTING = 2
    PACKED = 3  # standing with feet together and arms close


# Odds, then degrees: the arm's lift from the side, its swing forward, its turn inwards, the
# elbow's bend, and how far the elbow moves as time passes.
_GESTURES = {
    "holding a phone": (0.36, 0, 15, 30, 90, 3),
    "calling or drinking": (0.14, 8, 45, 20, 135, 8),
    "folded": (0.14, 3, 25, 75, 95, 0),
    "hand on hip": (0.1, 28, -30, 35, 80, 0),
    "talking": (0.12, 4, 10, 10, 70, 20),
    "taking a picture": (0.07, 8, 65, 30, 85, 0),
    "waving": (0.04, 115, 0, 0, 40, 25),
    "pointing": (0.03, 5, 75, 0, 10, 5),
}


class Manner(NamedTuple):
    """How N people hold themselves. With a phase and a pace it fixes their poses."""

    rest_deg: np.ndarray  # (N, 24, 3) about z (forward), then x (left), then y (up)
    stride: np.ndarray  # (N,) 0 for those who stay where they are
    gesture_deg: np.ndarray  # (N, 2, 5) for each arm; zero where it hangs
    phase: np.ndarray  # (N,) at the start


def _mirrored(sign: int, *angles: np.ndarray | float) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*angles)) * (sign, 1, sign)


def sample_manner(
    action: np.ndarray, drop_m: np.ndarray, bmi: np.ndarray, rng: np.random.Generator
) -> Manner:
    """`drop_m` is from a seat down to the feet. Heavier people's arms hang wider."""
    count = len(action)
    walking, sitting, packed = (
        action == a for a in (Action.WALKING, Action.SITTING, Action.PACKED)
    )
    rest = rng.normal(0, 1.5, (count, len(JOINTS), 3)) * np.where(packed, 0.3, 1)[:, None, None]
    stoop = np.where(
        sitting,
        rng.uniform(0, 28, count),
        40 * rng.random(count) ** 30 * (action == Action.STANDING),
    )
    rest[:, JOINTS["spine1"], 1] += stoop
    rest[:, JOINTS["spine2"]] += rng.normal((0, 2, 0), (1, 3, 6), (count, 3)) * ~packed[:, None]
    rest[:, JOINTS["head"]] += rng.normal((0, 6, 0), (4, 10, 22), (count, 3))
    stance = np.select([packed, walking], [-2.5, -2.0], rng.uniform(-3, 4, count))
    thigh = sitting * np.interp(drop_m, (0, 0.45), (132, 84))  # knees rise as the seat gets lower
    shin = sitting * rng.uniform(-8, 15, count) + thigh * np.interp(drop_m, (0, 0.45), (0.85, 1))
    odds, gestures = np.hsplit(np.array(list(_GESTURES.values())), [1])
    arms = gestures[rng.choice(len(odds), (count, 2), p=odds[:, 0])]
    arms[:, 1] = np.where(rng.random((count, 1)) < 0.4, arms[:, 0], arms[:, 1])
    arms *= rng.random((count, 2, 1)) < np.where(walking, 0.22, 0.35)[:, None, None]
    arms[sitting] = np.where(arms[sitting].any(2, keepdims=True), arms[sitting], (0, 18, 25, 50, 0))
    arms[packed] = (0, 10, 60, 28, 0)
    lowered = np.where(packed, 90, 81) - np.where(packed, 0.3, 0.5) * (bmi - 22).clip(0, 30)
    for side, sign in SIDES.items():
        rest[:, JOINTS[f"{side}_hip"]] += _mirrored(sign, stance, -thigh, 0)
        rest[:, JOINTS[f"{side}_knee"], 1] += shin
        rest[:, JOINTS[f"{side}_ankle"]] += _mirrored(sign, -stance, thigh - shin, 0)
        rest[:, JOINTS[f"{side}_shoulder"], 0] -= sign * lowered
    return Manner(
        rest, walking * rng.uniform(0.55, 1.05, count), arms, rng.uniform(0, 2 * np.pi, count)
    )


def poses(
    manner: Manner, yaw: np.ndarray, phase: np.ndarray, pace: np.ndarray | float = 1.0
) -> np.ndarray:
    """(N, 24, 3) axis-angle poses that stand upright in the world and face `yaw`."""
    angles, stride, phase = manner.rest_deg.copy(), manner.stride * pace, manner.phase + phase
    for (side, sign), gesture in zip(SIDES.items(), manner.gesture_deg.swapaxes(0, 1)):
        swing = sign * stride * np.sin(phase)
        knee = 4 + stride * (8 + 48 * np.maximum(sign * np.cos(phase + 0.45), 0) ** 2)
        hanging = np.column_stack([0 * swing, -18 * swing, 0 * swing, 14 - 8 * swing, 0 * swing])
        lift, forward, inwards, elbow, motion = np.where(
            gesture.any(1)[:, None], gesture, hanging
        ).T
        for joint, turn in {
            "hip": (0, -23 * swing - 0.3 * knee, 0),
            "knee": (0, knee, 0),
            "ankle": (0, 10 * swing - 0.3 * knee, 0),
            "shoulder": (lift, -forward, -inwards),
            "elbow": (0, 0, -elbow - motion * np.sin(phase)),
        }.items():
            angles[:, JOINTS[f"{side}_{joint}"]] += _mirrored(sign, *turn)
    pose = (
        Rotation.from_euler("zxy", angles.reshape(-1, 3), degrees=True)
        .as_rotvec()
        .reshape(angles.shape)
    )
    upright = Rotation.from_euler("xz", np.column_stack([0 * yaw, yaw]) + np.pi / 2)
    pose[:, 0] = (upright * Rotation.from_rotvec(pose[:, 0])).as_rotvec()
    return pose.astype(np.float32)
