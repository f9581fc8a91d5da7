"""Hair, hats, skirts and bags: solids that follow a bone, and add no volume."""

from functools import cache
from typing import NamedTuple

import numpy as np

from crowdtool.bodies import JOINTS
from crowdtool.simulation.mesh import Mesh, copies, join, solid
from crowdtool.simulation.people.clothing import BAG, BOTTOM, EYES, HAIR, HAT, LOGO, TOP, Outfits

# Solids are drawn with z up and y backwards, and bones have y up and z forwards.
_TO_BONE = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], np.float32)


class Accessory(NamedTuple):
    joint: str  # its origin
    bone: str  # what it turns with
    slot: int
    solids: list[tuple]  # shape, size, base and taper, for a person of 1.7 m


_HEAD, _SKIRT = ("head", "head"), [("cylinder", (0.5, 0.46, 0.42), (0, 0, -0.4), (0.72, 0.6))]
ACCESSORIES = {
    "long hair": Accessory(*_HEAD, HAIR, [("ball", (0.22, 0.18, 0.42), (0, 0.065, -0.26), 1)]),
    "ponytail": Accessory(*_HEAD, HAIR, [("ball", (0.08, 0.09, 0.22), (0, 0.13, -0.1), 1.3)]),
    "cap": Accessory(
        *_HEAD,
        HAT,
        [
            ("ball", (0.2, 0.24, 0.17), (0, 0.01, 0.015), 1),
            ("ball", (0.16, 0.2, 0.02), (0, -0.1, 0.08), 1),
        ],
    ),
    "brimmed hat": Accessory(
        *_HEAD,
        HAT,
        [
            ("cylinder", (0.2, 0.23, 0.1), (0, 0, 0.09), 0.85),
            ("cylinder", (0.34, 0.36, 0.03), (0, 0, 0.07), 0.6),
        ],
    ),
    "beanie": Accessory(*_HEAD, HAT, [("ball", (0.21, 0.24, 0.22), (0, 0.025, -0.02), 0.9)]),
    "hood": Accessory("neck", "spine3", TOP, [("ball", (0.27, 0.2, 0.2), (0, 0.09, -0.12), 1)]),
    "skirt": Accessory("pelvis", "pelvis", BOTTOM, _SKIRT),
    "dress": Accessory(
        "pelvis", "pelvis", TOP, [("cylinder", (0.52, 0.5, 0.58), (0, 0, -0.52), (0.68, 0.54))]
    ),
    "backpack": Accessory(
        "spine3",
        "spine3",
        BAG,
        [
            ("cylinder", (0.33, 0.22, 0.34), (0, 0.17, -0.29), 0.9),
            ("ball", (0.3, 0.2, 0.2), (0, 0.16, -0.07), 1),
        ],
    ),
    "shoulder bag": Accessory(
        "left_hip", "pelvis", BAG, [("box", (0.1, 0.27, 0.21), (0.11, -0.03, -0.07), 0.8)]
    ),
    "carrier bag": Accessory(
        "right_wrist", "pelvis", BAG, [("box", (0.12, 0.3, 0.32), (0, 0, -0.46), (0.4, 0.9))]
    ),
    "phone": Accessory(
        "right_hand", "right_wrist", EYES, [("box", (0.08, 0.15, 0.015), (0, -0.03, -0.03), 1)]
    ),
    "parcel": Accessory(
        "left_hand", "pelvis", LOGO, [("ball", (0.2, 0.3, 0.34), (0, 0, -0.3), 0.6)]
    ),
    "suitcase": Accessory(
        "right_hip",
        "pelvis",
        BAG,
        [
            ("box", (0.22, 0.38, 0.6), (-0.26, 0.1, -0.86), 1),
            ("box", (0.02, 0.12, 0.3), (-0.26, 0.1, -0.26), 1),
        ],
    ),
    "umbrella": Accessory(
        "neck",
        "pelvis",
        HAT,
        [
            ("cylinder", (0.95, 0.95, 0.2), (-0.1, -0.05, 0.33), 0.12),
            ("box", (0.015, 0.015, 0.6), (-0.14, -0.15, -0.25), 1),
        ],
    ),
}
NOT_SEATED = ("skirt", "dress", "backpack", "carrier bag", "suitcase")
NOT_PACKED = ("backpack", "suitcase")


@cache
def _template(name: str) -> Mesh:
    blank = np.zeros(10, np.float32)
    mesh = join(
        [
            solid(shape, size, base, blank, taper)
            for shape, size, base, taper in ACCESSORIES[name].solids
        ]
    )
    return mesh._replace(face_material=0 * mesh.face_material, materials=blank[None])


def accessories(
    outfits: Outfits, joints_m: np.ndarray, turns: np.ndarray, height_m: np.ndarray
) -> list[Mesh]:
    """For bodies posed with (N, 24, 3) joints and (N, 24, 3, 3) bones."""
    meshes = []
    for name, (joint, bone, slot, _) in ACCESSORIES.items():
        who = np.flatnonzero(outfits.wears[name])
        # Children's heads are nearly as large as adults'.
        sizes = (height_m[who] / 1.7) ** (0.4 if bone == "head" else 1)
        owners = None if name == "umbrella" else who  # it hides its owner, as scenery does
        frames, origins_m = turns[who, JOINTS[bone]] @ _TO_BONE, joints_m[who, JOINTS[joint]]
        meshes.append(
            copies(_template(name), frames, origins_m, sizes, outfits.materials[who, slot], owners)
        )
    return meshes
