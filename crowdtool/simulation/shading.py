"""Colour for each pixel of a raster: patterns, sun, shadow, sky and haze."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from crowdtool.geometry import Camera
from crowdtool.simulation.mesh import Mesh, Pattern
from crowdtool.simulation.raster import Raster, edge, rasterize, transform

_NOISE = np.random.default_rng(0).random(4096).astype(np.float32)


class Light(NamedTuple):
    """Colours are linear RGB."""

    to_sun: np.ndarray
    sun: np.ndarray
    sky: np.ndarray
    haze_m: float  # the distance at which half of a colour is the sky's


class Shadows(NamedTuple):
    """The world as the sun sees it. It is made once and serves every camera."""

    matrix: np.ndarray
    nearness: np.ndarray
    texel_m: float


def sample_daylight(rng: np.random.Generator) -> Light:
    bearing, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(18, 75))
    clear, warmth, exposure = rng.random() ** 0.7, rng.random(), rng.uniform(0.7, 1.25)
    return Light(
        np.array([np.cos(bearing), np.sin(bearing), np.tan(elevation)]) * np.cos(elevation),
        exposure * 0.95 * clear * np.array([1.0, 0.97 - 0.12 * warmth, 0.92 - 0.3 * warmth]),
        exposure * (0.85 - 0.42 * clear) * np.array([1 - 0.2 * clear, 1 - 0.08 * clear, 1.08]),
        float(np.exp(rng.uniform(np.log(150), np.log(2000)))),
    )


def cast_shadows(
    mesh: Mesh, light: Light, centre_m: np.ndarray, radius_m: float, side: int
) -> Shadows:
    """Shadows within `radius_m` of `centre_m`, from a camera so far off that rays are parallel."""
    distance_m = 40 * radius_m
    fov_deg = np.degrees(2 * np.arctan(radius_m / distance_m))
    sun = Camera.looking_at(centre_m + distance_m * light.to_sun, centre_m, fov_deg, (side, side))
    return Shadows(sun.matrix, rasterize(mesh, sun).nearness, 2 * radius_m / side)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _random(i: int, j: int) -> float:
    return _NOISE[(i * 1619 + j * 3137 + (i * j >> 2)) & 4095]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _noise(u: float, v: float) -> float:
    i, j = math.floor(u), math.floor(v)
    s, t = u - i, v - j
    low = _random(i, j) * (1 - s) + _random(i + 1, j) * s
    return low * (1 - t) + (_random(i, j + 1) * (1 - s) + _random(i + 1, j + 1) * s) * t


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _mix(pattern: int, x: float, y: float, z: float) -> float:
    """The second colour's share at a point, which is measured in periods."""
    if pattern == Pattern.MOTTLED:
        return _noise(x + 0.6 * z, y + 0.8 * z)
    if pattern == Pattern.STRIPES:
        return float(math.floor(2 * z) & 1)
    if pattern == Pattern.CHECKS:
        return 0.5 * ((math.floor(2 * z) & 1) + (math.floor(2 * x) & 1))
    if pattern == Pattern.TILES:
        i, j = math.floor(x), math.floor(y)
        return 1.0 if min(x - i, y - j) < 0.05 else 0.5 * _random(i, j)
    along = x + y
    return 1.0 * (0.25 < along - math.floor(along) < 0.75 and 0.3 < z - math.floor(z) < 0.8)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sunlit(matrix: np.ndarray, nearness: np.ndarray, x: float, y: float, z: float) -> float:
    """The share of four neighbouring texels from which the sun reaches a point."""
    u, v, depth = transform(matrix, x, y, z)
    near = 1 / depth
    u, v = u * near - 0.5, v * near - 0.5
    if not (0 <= u < nearness.shape[1] - 1 and 0 <= v < nearness.shape[0] - 1):
        return 1.0
    col, row = int(u), int(v)
    s, t = u - col, v - row
    upper = (nearness[row, col] <= near) * (1 - s) + (nearness[row, col + 1] <= near) * s
    lower = (nearness[row + 1, col] <= near) * (1 - s) + (nearness[row + 1, col + 1] <= near) * s
    return upper * (1 - t) + lower * t


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _blend(values: np.ndarray, corners: tuple[int, int, int], shares: tuple[float, ...]) -> tuple:
    (a, b, c), (wa, wb, wc) = corners, shares
    return (
        wa * values[a, 0] + wb * values[b, 0] + wc * values[c, 0],
        wa * values[a, 1] + wb * values[b, 1] + wc * values[c, 1],
        wa * values[a, 2] + wb * values[b, 2] + wc * values[c, 2],
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade(mesh: Mesh, raster: Raster, light: Light, shadows: Shadows) -> np.ndarray:
    """(H, W, 3) RGB of uint8."""
    vertices, normals, texture, faces, face_material, _, materials = mesh
    seen, nearness, projected = raster
    to_sun, sun, sky, haze_m = light
    sun_matrix, sun_nearness, texel_m = shadows
    image = np.empty((*seen.shape, 3), np.uint8)
    lift, face, corners, look = 2.5 * texel_m, -1, (0, 0, 0), 0  # lifted, so no self-shadowing
    ea = eb = ec = (0.0, 0.0, 0.0)
    for row in range(seen.shape[0]):
        for col in range(seen.shape[1]):
            if seen[row, col] < 0:
                for channel in range(3):
                    image[row, col, channel] = 255 * math.sqrt(min(sky[channel], 1.0))
                continue
            if seen[row, col] != face:
                face = seen[row, col]
                a, b, c = corners = int(faces[face, 0]), int(faces[face, 1]), int(faces[face, 2])
                ea, eb, ec = edge(projected, b, c), edge(projected, c, a), edge(projected, a, b)
                look = face_material[face]
            wa = ea[0] * (col + 0.5) + ea[1] * (row + 0.5) + ea[2]
            wb = eb[0] * (col + 0.5) + eb[1] * (row + 0.5) + eb[2]
            wc = ec[0] * (col + 0.5) + ec[1] * (row + 0.5) + ec[2]
            scale = 1 / (wa + wb + wc)
            shares = wa * scale, wb * scale, wc * scale
            nx, ny, nz = _blend(normals, corners, shares)
            tx, ty, tz = _blend(texture, corners, shares)
            per_m = 1 / materials[look, 7]
            mix = _mix(int(materials[look, 6]), tx * per_m, ty * per_m, tz * per_m)
            grain = 0.84 + 0.32 * _noise(9 * tx + 5 * tz, 9 * ty + 7 * tz)
            direct = max(nx * to_sun[0] + ny * to_sun[1] + nz * to_sun[2], 0.0)
            if direct > 0:
                x, y, z = _blend(vertices, corners, shares)
                direct *= _sunlit(
                    sun_matrix, sun_nearness, x + lift * nx, y + lift * ny, z + lift * nz
                )
            haze = 1 / (1 + haze_m * nearness[row, col])
            for channel in range(3):
                albedo = materials[look, channel] * (1 - mix) + materials[look, 3 + channel] * mix
                lit = albedo * grain * (sun[channel] * direct + sky[channel] * (0.68 + 0.32 * nz))
                colour = float(np.float32(lit + haze * (sky[channel] - lit)))
                image[row, col, channel] = 255 * math.sqrt(min(max(colour, 0.0), 1.0))
    return image
