"""Names of joints, keypoints and parts, and how they relate."""

from collections.abc import Iterable

# In SMPL's order, each with its parent.
_TREE = {
    "pelvis": None,
    "left_hip": "pelvis",
    "right_hip": "pelvis",
    "spine1": "pelvis",
    "left_knee": "left_hip",
    "right_knee": "right_hip",
    "spine2": "spine1",
    "left_ankle": "left_knee",
    "right_ankle": "right_knee",
    "spine3": "spine2",
    "left_foot": "left_ankle",
    "right_foot": "right_ankle",
    "neck": "spine3",
    "left_collar": "spine3",
    "right_collar": "spine3",
    "head": "neck",
    "left_shoulder": "left_collar",
    "right_shoulder": "right_collar",
    "left_elbow": "left_shoulder",
    "right_elbow": "right_shoulder",
    "left_wrist": "left_elbow",
    "right_wrist": "right_elbow",
    "left_hand": "left_wrist",
    "right_hand": "right_wrist",
}
JOINTS = {name: index for index, name in enumerate(_TREE)}
PARENTS = tuple(-1 if parent is None else JOINTS[parent] for parent in _TREE.values())
SIDES = {"left": 1, "right": -1}  # the sign of x

PARTS = (
    *("head", "torso", "thighs"),
    *(f"{side}_{part}" for part in ("arm", "forearm", "calf") for side in SIDES),
)

# In JTA's order, each with the part whose volume it shares.
KEYPOINTS = {
    **dict.fromkeys(("head_top", "head_centre", "neck"), "head"),
    **{
        f"{side}_{name}": f"{side}_{part}"
        for side in ("right", "left")
        for name, part in zip(
            ("collar", "shoulder", "elbow", "wrist"), ["arm"] * 2 + ["forearm"] * 2
        )
    },
    **dict.fromkeys(("spine3", "spine2", "waist", "spine1", "pelvis"), "torso"),
    **{
        f"{side}_{name}": "thighs" if name == "hip" else f"{side}_calf"
        for side in ("right", "left")
        for name in ("hip", "knee", "ankle")
    },
}
HEAD_KEYPOINT = list(KEYPOINTS).index("head_centre")


def subtree(name: str) -> list[int]:
    """A joint and all that hang from it."""
    found = [JOINTS[name]]
    for joint, parent in enumerate(PARENTS):
        if parent in found:
            found.append(joint)
    return found


def mirrored_order(names: Iterable[str]) -> list[int]:
    """The index of each joint's or keypoint's twin on the other side."""
    order, swap = list(names), {"left": "right", "right": "left"}
    twins = (
        swap.get(side, side) + "".join(rest) for side, *rest in (n.partition("_") for n in order)
    )
    return [order.index(twin) for twin in twins]
