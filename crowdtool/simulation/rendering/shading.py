"""Colour for each pixel of a raster: textures, sun, shadow, sky, lamps, sheen and haze."""

import math
from typing import Any

import numpy as np
from numba import njit

from crowdtool.simulation.mesh import GLOSS, GLOW, PERIOD, SCENERY, SECOND, TEXTURE, Mesh
from crowdtool.simulation.people.clothing import EYES, HAIR, slot_at
from crowdtool.simulation.people.crowd import Bodies
from crowdtool.simulation.places.place import CELL_M
from crowdtool.simulation.rendering.raster import Raster, Vector, transform
from crowdtool.simulation.rendering.world import Shadows
from crowdtool.simulation.textures import MIP_STARTS, SIDE, VARIANTS, Texture
from crowdtool.simulation.weather import Light

inlined = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
_LEVELS = np.log2(np.arange(SIDE + 1).clip(1)).astype(np.int64)
_FOLDS, _GRIME = int(Texture.FOLDS) * VARIANTS, int(Texture.MOTTLED) * VARIANTS
_JITTER = np.random.default_rng(0).random(4096)
_LAMPS_M = 13.0  # between pools of light at night


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _row(values: np.ndarray, index: int) -> Vector:
    i = np.uint64(index)
    return np.float64(values[i, 0]), np.float64(values[i, 1]), np.float64(values[i, 2])


@inlined
def _along(start: Vector, way: Vector, times: float) -> Vector:
    return start[0] + times * way[0], start[1] + times * way[1], start[2] + times * way[2]


@inlined
def _shares(vertices: np.ndarray, a: int, b: int, c: int, point: Vector) -> tuple[float, float]:
    """The weights of corners b and c at a point of a triangle."""
    origin = _row(vertices, a)
    u, v, w = (
        _along(_row(vertices, b), origin, -1),
        _along(_row(vertices, c), origin, -1),
        _along(point, origin, -1),
    )
    uu, uv, vv, wu, wv = _dot(u, u), _dot(u, v), _dot(v, v), _dot(w, u), _dot(w, v)
    scale = 1 / (uu * vv - uv * uv + 1e-30)
    return min(max((vv * wu - uv * wv) * scale, 0.0), 1.0), min(
        max((uu * wv - uv * wu) * scale, 0.0), 1.0
    )


@inlined
def _blend(values: np.ndarray, a: int, b: int, c: int, s: float, t: float) -> Vector:
    return _along(
        _along(_along((0.0, 0.0, 0.0), _row(values, a), 1 - s - t), _row(values, b), s),
        _row(values, c),
        t,
    )


@inlined
def _lerp_bytes(first: Any, second: Any, share: int) -> int:
    """Of four bytes at once, `share` being from 0 to 256."""
    even = ((first & 0xFF00FF) * (256 - share) + (second & 0xFF00FF) * share) >> 8
    odd = (first >> 8 & 0xFF00FF) * (256 - share) + (second >> 8 & 0xFF00FF) * share
    return even & 0xFF00FF | odd & 0xFF00FF00


@inlined
def _texel(bank: np.ndarray, texture: int, u: float, v: float, pixel: float) -> int:
    """Four bytes, bilinear at the mip level of a `pixel` of that width. Lengths are in periods."""
    level = _LEVELS[np.uint64(min(1.4 * pixel * SIDE, SIDE))]
    side = SIDE >> level
    x, y = math.floor(u * side * 256) - 128, math.floor(v * side * 256) - 128
    left, right = x >> 8 & side - 1, (x >> 8) + 1 & side - 1
    start = texture * (MIP_STARTS[-1] + 1) + MIP_STARTS[np.uint64(level)]
    upper, lower = start + (y >> 8 & side - 1) * side, start + ((y >> 8) + 1 & side - 1) * side
    return _lerp_bytes(
        _lerp_bytes(
            np.int64(bank[np.uint64(upper + left)]),
            np.int64(bank[np.uint64(upper + right)]),
            x & 255,
        ),
        _lerp_bytes(
            np.int64(bank[np.uint64(lower + left)]),
            np.int64(bank[np.uint64(lower + right)]),
            x & 255,
        ),
        y & 255,
    )


@inlined
def _sunlit(matrix: np.ndarray, nearness: np.ndarray, point: Vector) -> float:
    """The share of four neighbouring texels from which the sun reaches a point."""
    u, v, depth = transform(matrix, point[0], point[1], point[2])
    near = 1 / depth
    u, v = u * near - 0.5, v * near - 0.5
    if not (0 <= u < nearness.shape[1] - 1 and 0 <= v < nearness.shape[0] - 1):
        return 1.0
    col, row, one = np.uint64(u), np.uint64(v), np.uint64(1)
    s, t = u - col, v - row
    upper = (nearness[row, col] <= near) * (1 - s) + (nearness[row, col + one] <= near) * s
    lower = (nearness[row + one, col] <= near) * (1 - s) + (
        nearness[row + one, col + one] <= near
    ) * s
    return upper * (1 - t) + lower * t


@inlined
def _covered(cover: np.ndarray, u: float, v: float) -> float:
    if not (0 <= u < cover.shape[1] - 1 and 0 <= v < cover.shape[0] - 1):
        return 0.0
    col, row, one = np.uint64(u), np.uint64(v), np.uint64(1)
    s, t = u - col, v - row
    upper, lower = (
        cover[row, col] * (1 - s) + cover[row, col + one] * s,
        cover[row + one, col] * (1 - s) + cover[row + one, col + one] * s,
    )
    return upper * (1 - t) + lower * t


@inlined
def _overhung(nearness: np.ndarray, row: int, col: int, per_m: float, depth: float) -> float:
    """From 0 to 1: whether things just nearer stand above a pixel, as a chin does over a neck."""
    reach, total = per_m * (0.03 + 0.09 * _JITTER[np.uint64((row * 67 + col) & 4095)]), 0.0
    for across, up in ((0.0, 1.0), (-0.9, 0.3), (0.9, 0.3)):
        x, y = (
            min(max(col + across * reach, 0.0), nearness.shape[1] - 1.0),
            max(row - up * reach, 0.0),
        )
        gap_m = (nearness[np.uint64(y), np.uint64(x)] * depth - 1) * depth
        total += min(max(min(10 * gap_m - 0.7, 1.5 - 1.5 * gap_m), 0.0), 1.0)
    return total / 3


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade(
    bodies: Bodies,
    mesh: Mesh,
    raster: Raster,
    light: Light,
    shadows: Shadows,
    bank: np.ndarray,
    rays: np.ndarray,
    zoom: np.ndarray,
    samples: int,
    image: np.ndarray,
    mask: np.ndarray,
) -> None:
    """Fill an (H, W, 3) image and its mask from `samples` x `samples` points of the raster each.

    Args:
        bank: the textures, flat, with a texel in each uint32.
        rays: (3, 4): from a raster position (x, y, 1) to the world at depth 1; then the camera.
        zoom: raster pixels per image pixel, at even steps of squared radius out to the corner.
    """
    (seen, nearness), (height, width) = raster, mask.shape
    to_sun, sun, sky, horizon, haze_m, lamps, glow, rain = light
    sunward, any_sun, any_lamps = (to_sun[0], to_sun[1], to_sun[2]), sun[0] > 0, lamps[0] > 0
    sun_matrix, sun_nearness, texel_m, cover, half_m = shadows
    skins, skin_normals = bodies.vertices_m.reshape(-1, 3), bodies.normals.reshape(-1, 3)
    skin_faces, chart, cuts = bodies.faces, bodies.chart, bodies.cuts
    vertices, normals, texture_m, faces, face_material, face_owner, _ = mesh
    slots, outfits = bodies.materials.shape[1], bodies.materials.reshape(-1, 10)
    looks = np.concatenate((outfits, mesh.materials))
    on_bodies, per_face = len(cuts) * len(skin_faces), 1 / len(skin_faces)
    eye, focal = (rays[0, 3], rays[1, 3], rays[2, 3]), 1 / math.hypot(rays[0, 0], rays[1, 0])
    per_step = (len(zoom) - 1.001) / ((width / 2) ** 2 + (height / 2) ** 2)
    for row in range(height):
        for col in range(width):
            across, down = col + 0.5 - width / 2, row + 0.5 - height / 2
            step = (across * across + down * down) * per_step
            inner = np.uint64(step)
            scale = zoom[inner] + (zoom[inner + np.uint64(1)] - zoom[inner]) * (step - inner)
            left = np.uint64(across * scale + (seen.shape[1] - samples + 1) / 2)
            top = np.uint64(down * scale + (seen.shape[0] - samples + 1) / 2)
            total = colour = (0.0, 0.0, 0.0)
            last, owner = -2, SCENERY
            for i in range(samples):
                for j in range(samples):
                    y, x = top + np.uint64(i), left + np.uint64(samples - 1 - j if i & 1 else j)
                    face = seen[y, x]
                    if face < 0:
                        colour, owner = (horizon[0], horizon[1], horizon[2]), SCENERY
                    elif face != last:  # a face is shaded once, however many samples it covers
                        depth = 1 / np.float64(nearness[y, x])
                        ray = _along(transform(rays, x + 0.5, y + 0.5, 1.0), eye, -1)
                        point, pixel_m = _along(eye, ray, depth), depth * samples / focal
                        ray = _along((0.0, 0.0, 0.0), ray, 1 / math.sqrt(_dot(ray, ray)))
                        covered = _covered(
                            cover,
                            (point[0] + half_m[0]) / CELL_M - 0.5,
                            (point[1] + half_m[1]) / CELL_M - 0.5,
                        )
                        if face < on_bodies:
                            owner = int((face + 0.5) * per_face)
                            own, first = (
                                np.uint64(face - owner * len(skin_faces)),
                                owner * len(chart),
                            )
                            a, b, c = skin_faces[own, 0], skin_faces[own, 1], skin_faces[own, 2]
                            s, t = _shares(skins, first + a, first + b, first + c, point)
                            normal = _blend(skin_normals, first + a, first + b, first + c, s, t)
                            spot = _blend(chart, a, b, c, s, t)
                            slot = slot_at(cuts, owner, spot[0], spot[1], spot[2])
                            look, u, v = (
                                np.uint64(owner * slots + slot),
                                spot[0] + 0.7 * spot[2],
                                -spot[1],
                            )
                            wear = 1.0
                            if HAIR < slot < EYES:
                                wear = (
                                    _texel(bank, _FOLDS + (owner & 7), u + 0.37 * owner, v, pixel_m)
                                    & 255
                                ) / 127.5
                            covered *= max(0.62 - 0.8 * spot[1], 0.0) / 1.35
                        else:
                            own = np.uint64(face - on_bodies)
                            a, b, c, owner = (
                                faces[own, 0],
                                faces[own, 1],
                                faces[own, 2],
                                face_owner[own],
                            )
                            s, t = _shares(vertices, a, b, c, point)
                            normal, look = (
                                _blend(normals, a, b, c, s, t),
                                np.uint64(len(outfits) + face_material[own]),
                            )
                            u = (
                                (1 - s - t) * texture_m[a, 0]
                                + s * texture_m[b, 0]
                                + t * texture_m[c, 0]
                            )
                            v = (
                                (1 - s - t) * texture_m[a, 1]
                                + s * texture_m[b, 1]
                                + t * texture_m[c, 1]
                            )
                            pixel_m /= math.sqrt(max(-_dot(normal, ray), 0.05))
                            wear = (
                                1.17
                                - (
                                    _texel(
                                        bank,
                                        _GRIME + int(look & np.uint64(7)),
                                        0.07 * u,
                                        0.07 * v,
                                        0.07 * pixel_m,
                                    )
                                    >> 24
                                )
                                / 750
                            )
                            covered *= 0.3 + 0.7 * (normal[2] > 0.98)
                        level = normal[2] > 0.98 and owner == SCENERY
                        ambient = (1 - covered) * (0.62 + 0.38 * normal[2])
                        if not level:
                            ambient *= 1 - 0.65 * _overhung(
                                nearness, int(y), int(x), focal / depth, depth
                            )
                        direct = max(_dot(normal, sunward), 0.0) if any_sun else 0.0
                        gloss = looks[look, GLOSS] + rain * level
                        cosine = min(max(-_dot(normal, ray), 0.0), 1.0)
                        sheen, glint = gloss * ambient * (0.02 + 0.6 * (1 - cosine) ** 4), 0.0
                        if direct > 0:
                            reached = _sunlit(
                                sun_matrix, sun_nearness, _along(point, normal, 1.5 * texel_m)
                            )
                            direct *= reached
                            glint = (
                                reached
                                * 0.5
                                * gloss
                                * max(_dot(_along(ray, normal, 2 * cosine), sunward), 0.0) ** 16
                            )
                        pool = 0.0
                        if any_lamps:
                            east, north = point[0] / _LAMPS_M, point[1] / _LAMPS_M
                            off = (east - math.floor(east) - 0.5) ** 2 + (
                                north - math.floor(north) - 0.5
                            ) ** 2
                            pool = ambient * 1.3 / (1 + 9 * off)
                        per_m = 1 / looks[look, PERIOD]
                        texel = _texel(
                            bank, int(looks[look, TEXTURE]), u * per_m, v * per_m, pixel_m * per_m
                        )
                        share, haze, own_light = (
                            (texel >> 24) / 255,
                            depth / (depth + haze_m),
                            glow * looks[look, GLOW],
                        )
                        colour = (0.0, 0.0, 0.0)
                        for k in range(3):
                            tint = looks[look, k] + share * (
                                looks[look, SECOND + k] - looks[look, k]
                            )
                            albedo = (tint * wear * (texel >> 8 * k & 255) / 127.5) ** 2
                            lit = albedo * (
                                sun[k] * direct + sky[k] * ambient + lamps[k] * pool + own_light
                            )
                            lit += sheen * wear * horizon[k] + glint * wear * sun[k]
                            colour = (colour[1], colour[2], lit + haze * (horizon[k] - lit))
                    last, total = face, _along(total, colour, 1 / samples**2)
                    if i == j == samples // 2:
                        mask[row, col] = owner
            for k, linear in enumerate(total):  # highlights roll off, as a camera's do
                image[row, col, k] = min(
                    255 * math.sqrt(max(linear, 0.0) / (0.85 + 0.3 * linear)), 255.0
                )
