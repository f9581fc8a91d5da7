"""Clothes and hair: a shell around the skin, which adds no volume."""

import colorsys
from typing import NamedTuple

import numpy as np
import torch

from crowdtool.bodies import JOINTS, Body
from crowdtool.bodies.skeleton import subtree
from crowdtool.simulation.mesh import Pattern, material

SKIN, HAIR, TOP, BOTTOM, SHOES = SLOTS = range(5)
_SKIN_TONES = np.array([[0.27, 0.18, 0.13], [0.62, 0.43, 0.3], [0.93, 0.77, 0.67]])
_HAIR_COLOURS = np.array(
    [[0.1, 0.09, 0.09], [0.28, 0.19, 0.12], [0.68, 0.55, 0.33], [0.7, 0.7, 0.7]]
)


class Outfit(NamedTuple):
    thickness_m: np.ndarray  # (V,)
    face_slot: np.ndarray  # (F,) one of SLOTS
    materials: np.ndarray  # (5, 8) by slot


def _cloth(rng: np.random.Generator, colourful: float, patterned: float) -> np.ndarray:
    def dye() -> np.ndarray:
        if rng.random() < colourful:
            return np.array(colorsys.hsv_to_rgb(*rng.uniform((0, 0.25, 0.3), (1, 0.85, 0.9))))
        return (0.1 + 0.82 * rng.random() ** 2) * (1 - rng.random() * np.array([0.3, 0.18, 0]))

    colour = dye()
    if rng.random() < patterned:
        pattern = rng.choice([Pattern.MOTTLED, Pattern.STRIPES, Pattern.CHECKS])
        return material(colour, dye(), pattern, rng.uniform(0.05, 0.2))
    return material(colour, 0.8 * colour, Pattern.MOTTLED, 0.06)


class Tailor:
    """Measures a body's template once, and then dresses any shape of it."""

    def __init__(self, body: Body) -> None:
        zero = body(torch.zeros(1, body.num_betas), torch.zeros(1, len(JOINTS), 3))
        vertices, joints = zero.vertices_m[0].numpy(), zero.joints_m[0].numpy()
        self.faces, weights = body.faces.numpy(), body.weights.numpy()
        # Garments are cut on faces for their colour and on vertices for their thickness.
        x, y, z = np.vstack([vertices, vertices[self.faces].mean(1)]).T
        weights = np.vstack([weights, weights[self.faces].mean(1)])

        def fraction(values: np.ndarray, axis: int, start: str, end: str) -> np.ndarray:
            first, last = joints[JOINTS[start], axis], joints[JOINTS[end], axis]
            return (values - first) / (last - first)

        on_arm = weights[:, subtree("left_shoulder") + subtree("right_shoulder")].sum(1) > 0.5
        self.down_arm = np.where(on_arm, fraction(np.abs(x), 0, "left_shoulder", "left_wrist"), -1)
        self.down_leg = fraction(y, 1, "left_hip", "left_ankle")
        self.on_head = weights[:, subtree("neck")].sum(1) > 0.5
        centre = zero.keypoints_m[0, 1].numpy()
        self.head_up_m, self.head_front_m = y - centre[1], z - centre[2]

    def dress(self, female: bool, age_years: float, rng: np.random.Generator) -> Outfit:
        sleeve, trouser = (
            rng.choice([0.05, 0.3, 0.6, 0.97, 0.97]),
            rng.choice([0.3, 0.5, *[0.97] * 4]),
        )
        coat = sleeve > 0.9 and rng.random() < 0.4
        hem = rng.uniform(0.05, 0.35) if coat else rng.uniform(-0.1, 0.05)
        long_hair = rng.random() < (0.7 if female else 0.08)
        slot = np.where(self.down_leg < hem, TOP, BOTTOM)
        slot[(self.down_leg > trouser) | (self.down_arm > sleeve) | self.on_head] = SKIN
        slot[self.down_leg > 0.97] = SHOES
        hairline_m = np.interp(
            self.head_front_m, (-0.04, 0.07), (-0.16 if long_hair else -0.05, 0.055)
        )
        if female or rng.random() > 0.1:  # else bald
            slot[self.on_head & (self.head_up_m > hairline_m)] = HAIR

        tone = rng.uniform(0, 2)
        skin = np.array([np.interp(tone, range(3), channel) for channel in _SKIN_TONES.T])
        grey = rng.random() < (age_years - 45) / 40
        hair = _HAIR_COLOURS[3 if grey else rng.choice(3, p=[0.55, 0.33, 0.12])]
        looks = [material(skin, 0.95 * skin), material(hair, 0.7 * hair, Pattern.MOTTLED, 0.02)]
        looks += [_cloth(rng, 0.55, 0.3), _cloth(rng, 0.15, 0.05), _cloth(rng, 0.15, 0.0)]
        top_m = rng.uniform(0.018, 0.03) if coat else rng.uniform(0.005, 0.015)
        hair_m = rng.uniform(0.012, 0.025) if long_hair else rng.uniform(0.003, 0.012)
        thickness_m = np.array([0, hair_m, top_m, rng.uniform(0.004, 0.016), 0.008], np.float32)
        on_vertices, on_faces = np.split(slot, [-len(self.faces)])
        return Outfit(thickness_m[on_vertices], on_faces.astype(np.int8), np.array(looks))
