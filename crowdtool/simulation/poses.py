"""Standing and walking poses, with something for the arms to do."""

import numpy as np
from scipy.spatial.transform import Rotation

from crowdtool.bodies import JOINTS
from crowdtool.bodies.skeleton import SIDES

# Degrees: the arm's lift from the side, its swing forward, its turn inwards, and the elbow's bend.
_GESTURES = {
    "holding a phone": (2, 15, 30, 90),
    "calling": (10, 50, 15, 140),
    "folded": (5, 25, 75, 95),
    "hand on hip": (28, -30, 35, 80),
    "waving": (115, 0, 0, 40),
    "pointing": (5, 75, 0, 10),
}
_GESTURE_ODDS = (0.36, 0.16, 0.2, 0.18, 0.05, 0.05)


def sample_poses(bmi: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N, 24, 3, 3) rotations relative to each joint's parent. Heavier people's arms hang wider."""
    count = len(bmi)
    # Degrees about z (forward), then x (left), then y (up).
    angles = rng.normal(0, 1.5, (count, len(JOINTS), 3))
    stride = np.where(rng.random(count) < 0.55, rng.uniform(0.6, 1.1, count), 0.0)
    phase, stance = rng.uniform(0, 2 * np.pi, count), rng.uniform(-2, 5, count) * (stride == 0)
    angles[:, JOINTS["spine2"]] += rng.normal((0, 2, 0), (1, 3, 6), (count, 3))
    angles[:, JOINTS["head"]] += rng.normal((0, 5, 0), (3, 8, 18), (count, 3))
    for side, sign in SIDES.items():
        swing = sign * stride * np.sin(phase)
        knee = 4 + stride * (8 + 48 * np.maximum(sign * np.cos(phase + 0.45), 0) ** 2)
        arm = np.column_stack([0 * swing, -20 * swing, 0 * swing, 16 - 8 * swing])
        gestures = rng.choice(list(_GESTURES.values()), count, p=_GESTURE_ODDS)
        lift, forward, inwards, elbow = np.where(rng.random((count, 1)) < 0.25, gestures, arm).T
        lowered = 76 - 0.55 * (bmi - 22).clip(0, 30) - lift
        for joint, turn in {
            "hip": (stance, -23 * swing - 0.3 * knee, 0),
            "knee": (0, knee, 0),
            "ankle": (-stance, 10 * swing - 0.3 * knee, 0),
            "shoulder": (-lowered, -forward, -inwards),
            "elbow": (0, 0, -elbow),
        }.items():
            mirrored = np.column_stack(np.broadcast_arrays(*turn)) * (sign, 1, sign)
            angles[:, JOINTS[f"{side}_{joint}"]] += mirrored
    turns = Rotation.from_euler("zxy", angles.reshape(-1, 3), degrees=True).as_matrix()
    return turns.reshape(count, len(JOINTS), 3, 3).astype(np.float32)
