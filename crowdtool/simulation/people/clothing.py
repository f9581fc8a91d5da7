"""Clothes, hair and faces: a shell around the skin, which adds no volume.

Garments are cut on a chart: the T pose of a standard body, in metres, with x to its left, y up from
the pelvis and z forward. One function of the chart gives each pixel's material and each vertex's
thickness, so hems are sharp at any size.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numba import njit
from numpy.random import Generator

from crowdtool.bodies import JOINTS, Body
from crowdtool.bodies.population import Subjects
from crowdtool.simulation.mesh import material
from crowdtool.simulation.textures import Texture

SKIN, HAIR, TOP, BOTTOM, SHOES, INNER, LOGO, BAG, HAT, EYES, LIPS = SLOTS = range(11)
SLEEVE, HEM, TROUSER, NECKLINE, OPENING, BADGE, STRAPS, FRINGE, NAPE, BALD, GLASSES, BEARD = (
    CUTS
) = range(12)
_SKINS = np.array([[0.25, 0.16, 0.12], [0.55, 0.37, 0.26], [0.78, 0.58, 0.46], [0.9, 0.72, 0.63]])
_HAIRS = np.array(
    [
        [0.09, 0.08, 0.08],
        [0.24, 0.16, 0.11],
        [0.42, 0.24, 0.14],
        [0.68, 0.55, 0.35],
        [0.62, 0.62, 0.62],
    ]
)
_EYE_Y = 0.682


class Fashion(NamedTuple):
    """What a scene's people have in common. Each is from 0 to 1."""

    cold: float
    skin: float  # the typical tone, from dark to light
    mixed: float  # how far tones spread
    black_hair: float
    colourful: float
    hats: float
    bags: float
    uniform: float  # the share who wear one colour

    @classmethod
    def sample(cls, rng: Generator) -> Fashion:
        cold, skin, mixed, black_hair, colourful, hats, bags, uniform = rng.random(8)
        return cls(
            cold,
            skin**0.6,
            mixed,
            min(0.4 + black_hair, 0.97),
            0.15 + 0.45 * colourful,
            0.03 + 0.6 * hats**6,
            0.15 + 0.5 * bags,
            uniform**14,
        )


class Outfits(NamedTuple):
    cuts: np.ndarray  # (N, 12) by CUTS
    materials: np.ndarray  # (N, 11, 10) by SLOTS
    thickness_m: np.ndarray  # (N, 11) by SLOTS
    skin_tone: np.ndarray  # (N,) from 0, darkest, to 1
    wears: dict[str, np.ndarray]  # (N,) for each accessory


def chart_of(body: Body) -> np.ndarray:
    """(V, 3) each vertex's place on the chart."""
    zero = body(torch.zeros(1, body.num_betas), torch.zeros(1, len(JOINTS), 3))
    (x, y, z), joints = zero.vertices_m[0].numpy().T, zero.joints_m[0].numpy()
    names = "left_ankle", "left_knee", "pelvis", "left_shoulder", "neck"
    levels = [y.min(), *joints[[JOINTS[name] for name in names], 1], y.max()]
    y = np.interp(y, levels, (-0.91, -0.836, -0.403, 0, 0.447, 0.543, 0.792))
    x, z = x * 0.669 / joints[JOINTS["left_wrist"], 0], z - zero.keypoints_m[0, 1, 2].item()
    return np.column_stack([x, y, z]).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _on_head(cuts: np.ndarray, who: int, side: float, y: float, z: float) -> int:
    up, forward = y - _EYE_Y, min(max((z + 0.025) / 0.075, 0.0), 1.0)
    if up > cuts[who, NAPE] + (cuts[who, FRINGE] - cuts[who, NAPE]) * forward:
        return SKIN if up > cuts[who, BALD] else HAIR
    if z > 0.02:
        lens = cuts[who, GLASSES]
        if abs(up) < 0.005 + lens and abs(side - 0.033) < 0.013 + lens:
            return EYES
        if abs(up - 0.022) < 0.004 and abs(side - 0.035) < 0.02:
            return HAIR
        if abs(up + 0.072) < 0.006 and side < 0.023:
            return LIPS
        if -0.125 < up < cuts[who, BEARD]:
            return HAIR
    return SKIN


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def slot_at(cuts: np.ndarray, who: int, x: float, y: float, z: float) -> int:
    """What a person wears at a point of the chart."""
    side = abs(x)
    if y > 0.54 and side < 0.12:
        return _on_head(cuts, who, side, y, z)
    if y > 0.3 and side > 0.18:
        return SKIN if side > cuts[who, SLEEVE] else TOP
    if y < cuts[who, HEM]:
        return SHOES if y < -0.83 else SKIN if y < cuts[who, TROUSER] else BOTTOM
    if z > -0.03 and y > 0.54 - cuts[who, NECKLINE] * (1 - (side / 0.075) ** 2):
        return SKIN
    straps = cuts[who, STRAPS]  # 1 across the chest, 2 over both shoulders
    if (straps == 1 and abs(x + 0.5 * y - 0.15) < 0.014) or (
        straps == 2 and y > 0.22 and abs(side - 0.105) < 0.02
    ):
        return BAG
    if z > 0 and side < cuts[who, OPENING]:
        return INNER
    badge = cuts[who, BADGE]  # negative on the back
    return LOGO if z * badge > 0 and max(side, abs(y - 0.3)) < abs(badge) else TOP


@njit(cache=True, nogil=True, fastmath=True)
def shell_m(
    chart: np.ndarray, normals: np.ndarray, cuts: np.ndarray, thickness_m: np.ndarray
) -> np.ndarray:
    """(N, V, 3) from the skin to the outside of the clothes, along (V, 3) normals."""
    offsets = np.empty((len(cuts), len(chart), 3), np.float32)
    for who in range(len(cuts)):
        for v in range(len(chart)):
            depth = thickness_m[who, slot_at(cuts, who, chart[v, 0], chart[v, 1], chart[v, 2])]
            for axis in range(3):
                offsets[who, v, axis] = depth * normals[v, axis]
    return offsets


@njit(cache=True, nogil=True, fastmath=True)
def slots_at(points: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(N, P): what each person wears at (P, 3) points of the chart."""
    slots = np.empty((len(cuts), len(points)), np.int32)
    for who in range(len(cuts)):
        for p in range(len(points)):
            slots[who, p] = slot_at(cuts, who, points[p, 0], points[p, 1], points[p, 2])
    return slots


def _dye(
    rng: Generator, count: int, colourful: float, dark: float, denim: float = 0.0
) -> np.ndarray:
    """(N, 3): a hue, denim, or else black, white and what lies between."""
    hsv = rng.uniform((0, 0.15, 0.25), (360, 0.95, 0.95), (count, 3))
    hsv[:, 0] = (
        np.where(
            rng.random(count) < 0.55,
            rng.choice([355, 215], count) + rng.normal(0, 16, count),
            hsv[:, 0],
        )
        % 360
    )
    kind, tone = rng.random((2, count))
    value = np.where(
        tone < dark, rng.uniform(0.06, 0.2, count), 0.95 - 0.7 * rng.random(count) ** 2.2
    )
    plain = np.column_stack([rng.choice([35, 220], count), 0.3 * rng.random(count) ** 3, value])
    hsv = np.where(kind[:, None] < colourful, hsv, plain)
    hsv = np.where(
        kind[:, None] > 1 - denim,
        rng.uniform((208, 0.25, 0.18), (222, 0.55, 0.62), (count, 3)),
        hsv,
    )
    # One row more, because OpenCV refuses an empty image.
    return cv2.cvtColor(np.pad(hsv, ((0, 1), (0, 0)))[None].astype(np.float32), cv2.COLOR_HSV2RGB)[
        0, :-1
    ]


def _materials(people: Subjects, fashion: Fashion, tone: np.ndarray, rng: Generator) -> np.ndarray:
    count, dark = len(tone), 0.35 + 0.4 * fashion.cold

    def cloth(colour: np.ndarray, patterned: float) -> np.ndarray:
        patterns = rng.choice(
            [Texture.STRIPES, Texture.CHECKS, Texture.PRINT, Texture.PRINT], count
        )
        texture = np.where(rng.random(count) < patterned, patterns, Texture.PLAIN)
        return material(
            rng,
            colour,
            texture,
            np.exp(rng.uniform(-2.1, 0.1, count)),
            _dye(rng, count, 0.3, 0.45),
            0.05,
        )

    skin = np.column_stack([np.interp(3 * tone, range(4), channel) for channel in _SKINS.T])
    shade = np.where(rng.random(count) < fashion.black_hair, 0, rng.choice([1, 1, 1, 2, 3], count))
    shade[rng.random(count) < (people.age_years - 52) / 70] = 4
    hair = _HAIRS[shade] * rng.uniform(0.7, 1.35, (count, 1))
    top = _dye(rng, count, fashion.colourful * (1 - 0.4 * fashion.cold), dark, 0.04)
    top[rng.random(count) < fashion.uniform] = _dye(rng, 1, 0.6, 0.3)
    looks = {
        SKIN: material(rng, skin, gloss=0.2),
        HAIR: material(rng, hair, Texture.STRANDS, 0.3, gloss=0.22),
        TOP: cloth(top, 0.36 - 0.2 * fashion.cold),
        BOTTOM: cloth(_dye(rng, count, 0.1, 0.68, 0.3), 0.05),
        SHOES: cloth(_dye(rng, count, 0.15, 0.55), 0.3),
        INNER: cloth(_dye(rng, count, 0.3, 0.3), 0.2),
        LOGO: material(
            rng, top, Texture.PRINT, rng.uniform(0.15, 0.4, count), _dye(rng, count, 0.4, 0.5)
        ),
        BAG: cloth(_dye(rng, count, 0.35, 0.7), 0.15),
        HAT: cloth(_dye(rng, count, 0.35, 0.4), 0.1),
        EYES: material(rng, 0.25 * skin, gloss=0.5),
        LIPS: material(rng, skin * (0.82, 0.62, 0.65)),
    }
    return np.stack([looks[slot] for slot in SLOTS], 1)


def dress(people: Subjects, fashion: Fashion, rain: float, rng: Generator) -> Outfits:
    count, female = len(people.female), people.female

    def chance(probability: float | np.ndarray) -> np.ndarray:
        return rng.random(count) < probability

    def between(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, count)

    warm_top = chance(0.1 + 1.1 * fashion.cold)
    coat, skirt = warm_top & chance(fashion.cold), female & chance(0.4 - 0.3 * fashion.cold)
    dress_, long_hair = skirt & chance(0.5), chance(np.where(female, 0.72, 0.03))
    bag = np.where(
        chance(fashion.bags * np.where(female, 1.3, 0.8)), rng.integers(3, size=count), -1
    )
    hat, style = np.where(chance(fashion.hats), rng.integers(3, size=count), -1), rng.random(count)
    cuts = {
        SLEEVE: np.where(
            warm_top, between(0.6, 0.68), np.where(chance(0.12), 0.18, between(0.27, 0.43))
        ),
        HEM: np.where(coat | dress_, between(-0.2, -0.08), between(-0.12, 0.1)),
        TROUSER: np.where(
            skirt | chance(0.45 - 0.6 * fashion.cold), between(-0.5, -0.18), between(-0.9, -0.76)
        ),
        NECKLINE: np.where(coat, 0, between(0.02, 0.12)),
        OPENING: np.where(chance(np.where(warm_top, 0.5, 0.08)), between(0.005, 0.08), 0),
        BADGE: chance(0.3) * between(0.04, 0.11) * rng.choice([1, 1, -1], count),
        STRAPS: np.select([bag == 0, bag == 1], [2, 1]),
        FRINGE: np.where(chance(0.35), between(0.02, 0.04), between(0.045, 0.07)),
        NAPE: np.where(long_hair | female, between(-0.2, -0.1), between(-0.075, -0.04)),
        BALD: np.where(~female & chance((people.age_years - 25) / 250), between(-0.08, 0.06), 1),
        GLASSES: chance(0.2) * between(0.003, 0.013),
        BEARD: np.where(
            ~female & (people.age_years > 18) & chance(0.4 - 0.38 * fashion.black_hair), -0.05, -1
        ),
    }
    wears = {
        "long hair": long_hair & (style < 0.55),
        "ponytail": long_hair & (style > 0.7),
        "skirt": skirt & ~dress_,
        "dress": dress_ | (coat & chance(0.3)),
        "hood": coat & chance(0.3),
        "umbrella": chance(0.002 + 0.25 * rain),
        "suitcase": chance(0.012),
        "phone": chance(0.25),
        "parcel": chance(0.2 * fashion.bags),
    }
    wears |= {name: bag == n for n, name in enumerate(("backpack", "shoulder bag", "carrier bag"))}
    wears |= {name: hat == n for n, name in enumerate(("cap", "brimmed hat", "beanie"))}
    thickness_m = np.zeros((count, len(SLOTS)), np.float32)
    thickness_m[:, [TOP, INNER, LOGO, BAG]] = np.where(
        coat, between(0.018, 0.035), between(0.005, 0.018)
    )[:, None]
    thickness_m[:, HAIR], thickness_m[:, BOTTOM] = between(0.005, 0.024), between(0.004, 0.02)
    thickness_m[:, SHOES] = 0.008
    tone = np.abs(rng.normal(fashion.skin, 0.05 + 0.3 * fashion.mixed**2, count))
    tone = np.where(tone > 1, 2 - tone, tone).clip(0, 1)
    table = np.column_stack([cuts[cut] for cut in CUTS]).astype(np.float32)
    return Outfits(table, _materials(people, fashion, tone, rng), thickness_m, tone, wears)
