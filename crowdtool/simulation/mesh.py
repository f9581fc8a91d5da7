"""Triangles with materials, and the solids that scenery and accessories are built from."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import trimesh
from numba import njit
from numpy.typing import ArrayLike

from crowdtool.simulation.textures import VARIANTS, Texture

SCENERY = -1  # the owner of a face that is no person's
SECOND, TEXTURE, PERIOD, GLOSS, GLOW = 3, 6, 7, 8, 9  # columns of a material, after its colour


def material(
    rng: np.random.Generator,
    colour: ArrayLike,
    texture: ArrayLike = Texture.PLAIN,
    period_m: ArrayLike = 1.0,
    second: ArrayLike | None = None,
    gloss: ArrayLike = 0.1,
    glow: ArrayLike = 0.0,
) -> np.ndarray:
    """(..., 10) rows for (..., 3) colours, which are RGB from 0 to 1 as a screen shows them."""
    colour = np.asarray(colour)
    rows = np.empty((*colour.shape[:-1], 10), np.float32)
    rows[..., :SECOND] = colour
    rows[..., SECOND:TEXTURE] = 0.75 * colour if second is None else second
    rows[..., TEXTURE] = np.multiply(texture, VARIANTS) + rng.integers(
        VARIANTS, size=rows.shape[:-1]
    )
    rows[..., PERIOD], rows[..., GLOSS], rows[..., GLOW] = period_m, gloss, glow
    return rows


class Mesh(NamedTuple):
    vertices_m: np.ndarray  # (V, 3) float32
    normals: np.ndarray  # (V, 3) float32
    texture_m: np.ndarray  # (V, 2) float32
    faces: np.ndarray  # (F, 3) int32, anticlockwise from outside
    face_material: np.ndarray  # (F,) int32
    face_owner: np.ndarray  # (F,) int32: a person's index in the crowd, or SCENERY
    materials: np.ndarray  # (M, 10) float32


def join(meshes: Sequence[Mesh]) -> Mesh:
    vertices = materials = 0
    shifted = []
    for mesh in meshes:
        shifted.append(
            mesh._replace(faces=mesh.faces + vertices, face_material=mesh.face_material + materials)
        )
        vertices, materials = vertices + len(mesh.vertices_m), materials + len(mesh.materials)
    return Mesh(*map(np.concatenate, zip(*shifted)))


@njit(cache=True, nogil=True, fastmath=True)
def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Unit, area-weighted normals of (B, V, 3) meshes that share `faces`."""
    normals = np.zeros(vertices.shape, np.float32)
    for item in range(len(vertices)):
        v, n = vertices[item], normals[item]
        for face in range(len(faces)):
            a, b, c = (
                np.uint32(faces[face, 0]),
                np.uint32(faces[face, 1]),
                np.uint32(faces[face, 2]),
            )
            ux, uy, uz = v[b, 0] - v[a, 0], v[b, 1] - v[a, 1], v[b, 2] - v[a, 2]
            wx, wy, wz = v[c, 0] - v[a, 0], v[c, 1] - v[a, 1], v[c, 2] - v[a, 2]
            x, y, z = uy * wz - uz * wy, uz * wx - ux * wz, ux * wy - uy * wx
            for corner in (a, b, c):
                n[corner, 0] += x
                n[corner, 1] += y
                n[corner, 2] += z
        for i in range(len(v)):
            scale = np.float32(1) / np.sqrt(
                n[i, 0] ** 2 + n[i, 1] ** 2 + n[i, 2] ** 2 + np.float32(1e-30)
            )
            for axis in range(3):
                n[i, axis] *= scale
    return normals


def from_triangles(vertices_m: np.ndarray, faces: np.ndarray | None, look: np.ndarray) -> Mesh:
    """Without `faces`, each three vertices make one, and edges stay sharp."""
    vertices = np.ascontiguousarray(vertices_m, np.float32).reshape(-1, 3)
    (x, y, z), sharp = vertices.T, faces is None
    if faces is None:
        faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    normals, zeros = vertex_normals(vertices[None], faces)[0], np.zeros(len(faces), np.int32)
    if sharp:  # textures are projected along the nearest axis
        facing = np.abs(normals).argmax(1)
        texture_m = np.column_stack([np.where(facing == 0, y, x), np.where(facing == 2, y, -z)])
    else:
        texture_m = np.column_stack([x + 0.6 * y, 0.4 * y - z])
    return Mesh(vertices, normals, texture_m, faces, zeros, zeros + SCENERY, look[None])


@cache
def _unit_solid(shape: str) -> tuple[np.ndarray, np.ndarray | None]:
    if shape == "box":
        return np.array(trimesh.creation.box().triangles).reshape(-1, 3) + np.array(
            [0, 0, 0.5]
        ), None
    if shape in ("ball", "clump"):
        source = trimesh.creation.icosphere(1, radius=0.5).apply_translation((0, 0, 0.5))
        if shape == "clump":
            return np.array(source.triangles).reshape(-1, 3), None
    else:
        source = trimesh.creation.revolve(
            [(0, 0), (0.5, 0), (0.5, 0.98), (0.47, 1), (0, 1)], sections=10
        )
    return np.array(source.vertices), np.array(source.faces, np.int32)


def solid(
    shape: str, size_m: ArrayLike, base_m: ArrayLike, look: np.ndarray, taper: ArrayLike = 1.0
) -> Mesh:
    """A "box", "cylinder", "ball" or faceted "clump" on `base_m`, `taper` times as wide on top."""
    unit, faces = _unit_solid(shape)
    vertices = unit * size_m
    vertices[:, :2] *= 1 + unit[:, 2:] * np.subtract(taper, 1)
    return from_triangles(vertices + base_m, faces, look)


def rod(
    start_m: ArrayLike, end_m: ArrayLike, width_m: float, look: np.ndarray, shape: str = "box"
) -> Mesh:
    (unit, faces), axis = _unit_solid(shape), np.subtract(end_m, start_m)
    _, _, (_, side, other) = np.linalg.svd(axis[None].astype(float))
    frame = np.array([side * width_m, other * width_m, axis])
    frame[0] *= np.sign(np.linalg.det(frame))  # a mirrored solid would be inside out
    return from_triangles(unit @ frame + start_m, faces, look)


def yaw_matrices(yaw: ArrayLike) -> np.ndarray:
    """(..., 3, 3) turns about the vertical."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    zero = 0 * cos
    return np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).reshape(
        *cos.shape, 3, 3
    )


def copies(
    mesh: Mesh,
    turns: np.ndarray,
    shifts_m: np.ndarray,
    sizes: np.ndarray | None = None,
    materials: np.ndarray | None = None,
    owners: np.ndarray | None = None,
) -> Mesh:
    """K copies, scaled by (K,), turned by (K, 3, 3) and moved by (K, 3).

    Each may have its own materials (K, M, 10) and owner (K,).
    """
    count, turns = len(turns), turns.astype(np.float32).swapaxes(1, 2)
    scaled = turns if sizes is None else turns * sizes.astype(np.float32)[:, None, None]
    copy = np.arange(count, dtype=np.int32)[:, None]
    return Mesh(
        (mesh.vertices_m @ scaled + shifts_m.astype(np.float32)[:, None]).reshape(-1, 3),
        (mesh.normals @ turns).reshape(-1, 3),
        np.tile(mesh.texture_m, (count, 1)),
        (mesh.faces.ravel() + copy * len(mesh.vertices_m)).reshape(-1, 3),
        (mesh.face_material + copy * (0 if materials is None else len(mesh.materials))).ravel(),
        np.full(count, SCENERY if owners is None else owners, np.int32).repeat(len(mesh.faces)),
        mesh.materials if materials is None else materials.reshape(-1, 10),
    )
