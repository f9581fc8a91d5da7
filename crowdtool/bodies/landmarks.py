"""Keypoints and surface markers, found from the geometry so that every body has the same ones."""

import numpy as np

from crowdtool.bodies.skeleton import JOINTS, KEYPOINTS, SIDES

# Directions on a body in the zero pose. "out" is away from the midline.
_WAYS = {
    "out": (1, 0, 0),
    "in": (-1, 0, 0),
    "up": (0, 1, 0),
    "down": (0, -1, 0),
    "front": (0, 0, 1),
    "back": (0, 0, -1),
    "front-out": (0.7, 0, 0.7),
    "back-out": (0.7, 0, -0.7),
}
# A marker is where a ray leaves the skin: site -> (joint, next joint, fraction between, ways).
_MIDLINE = {
    "crown": ("head", "crown", 0.5, ["up"]),
    "brow": ("head", "crown", 0.55, ["front", "back"]),
    "neck": ("neck", "head", 0.1, ["front", "back"]),
    "chest": ("spine3", "neck", 0.0, ["front", "back"]),
    "waist": ("spine1", "spine2", 0.3, ["front", "back"]),
}
_PAIRED = {
    "brow": ("head", "crown", 0.55, ["out"]),
    "chest": ("spine3", "neck", 0.0, ["front-out", "back-out"]),
    "waist": ("spine1", "spine2", 0.3, ["out"]),
    "pelvis": ("pelvis", "spine1", 0.0, ["front-out", "back-out"]),
    "shoulder": ("shoulder", "elbow", 0.0, ["up", "front", "back"]),
    "arm": ("shoulder", "elbow", 0.55, ["up"]),
    "elbow": ("elbow", "wrist", 0.0, ["front", "back"]),
    "forearm": ("elbow", "wrist", 0.5, ["up"]),
    "wrist": ("wrist", "hand", 0.0, ["front", "back"]),
    "hand": ("wrist", "hand", 0.9, ["up", "out"]),
    "thigh": ("hip", "knee", 0.5, ["front", "back", "out"]),
    "knee": ("knee", "ankle", 0.0, ["out", "in"]),
    "calf": ("knee", "ankle", 0.4, ["front", "back"]),
    "ankle": ("ankle", "foot", 0.0, ["out", "in"]),
    "foot": ("ankle", "foot", 0.8, ["front", "back", "out"]),
}


def find_markers(vertices: np.ndarray, joints: np.ndarray, weights: np.ndarray) -> dict[str, int]:
    """The 67 markers' vertices by name, from a body in the zero pose."""
    markers: dict[str, int] = {}
    tables = [("", 1, _MIDLINE), *((f"{side}_", sign, _PAIRED) for side, sign in SIDES.items())]
    for prefix, sign, table in tables:
        for site, (start, end, fraction, ways) in table.items():
            first = JOINTS.get(prefix + start, JOINTS.get(start, 0))
            last = JOINTS.get(prefix + end, JOINTS.get(end))
            tip = vertices[vertices[:, 1].argmax()] if last is None else joints[last]
            offsets = vertices - (joints[first] + fraction * (tip - joints[first]))
            # A limb's markers stay on its own side, however near the other limb is.
            on_limb = prefix + start in JOINTS
            other_side = [
                j
                for name, j in JOINTS.items()
                if name.startswith(tuple(SIDES)) and not name.startswith(prefix)
            ]
            allowed = weights[:, other_side].sum(1) < 0.3 if on_limb else True
            for way in ways:
                ray = np.multiply(_WAYS[way], (sign, 1, 1))
                along = offsets @ ray / np.linalg.norm(ray)
                aside = np.sqrt(np.maximum((offsets**2).sum(1) - along**2, 0))
                cost = np.where(allowed & (along > 0) & (along < 0.25), aside + 0.1 * along, np.inf)
                cost[list(markers.values())] = np.inf
                markers[f"{prefix}{site}_{way}"] = int(cost.argmin())
    return markers


def keypoint_blend(markers: dict[str, int]) -> np.ndarray:
    """(22, 24 + 67): each keypoint as a blend of the joints and the markers."""
    brow = ("brow_front", "brow_back", "left_brow_out", "right_brow_out")
    special = {
        "head_top": {"crown_up": 1.0},
        "head_centre": {**dict.fromkeys(brow, 0.2), "neck": 0.2},
        "waist": {"spine1": 0.5, "spine2": 0.5},
    }
    sources = [*JOINTS, *markers]
    blend = np.zeros((len(KEYPOINTS), len(sources)))
    for row, name in zip(blend, KEYPOINTS):
        for source, share in special.get(name, {name: 1.0}).items():
            row[sources.index(source)] = share
    return blend
