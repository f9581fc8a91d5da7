"""Triangles with materials, and the solids that scenery is built from."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import trimesh
from numba import njit

SCENERY = -1  # the owner of a face that is no person's


class Pattern(IntEnum):
    """How a material mixes its two colours, as a function of texture coordinates."""

    MOTTLED = 0
    STRIPES = 1
    CHECKS = 2
    TILES = 3
    WINDOWS = 4


def material(
    colour: np.ndarray, second: np.ndarray, pattern: int = Pattern.MOTTLED, period_m: float = 1.0
) -> np.ndarray:
    """A row of `Mesh.materials`. Colours are RGB from 0 to 1, as a screen shows them."""
    return np.array([*np.square(colour), *np.square(second), pattern, period_m], np.float32)


class Mesh(NamedTuple):
    vertices_m: np.ndarray  # (V, 3) float32
    normals: np.ndarray  # (V, 3) float32
    texture_m: np.ndarray  # (V, 3) float32: patterns are solid, and fixed to these coordinates
    faces: np.ndarray  # (F, 3) int32, anticlockwise from outside
    face_material: np.ndarray  # (F,) int32
    face_owner: np.ndarray  # (F,) int32: a person's index in the crowd, or SCENERY
    materials: np.ndarray  # (M, 8) float32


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
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
                area = (v[b, i] - v[a, i]) * (v[c, j] - v[a, j])
                area -= (v[b, j] - v[a, j]) * (v[c, i] - v[a, i])
                n[a, axis] += area
                n[b, axis] += area
                n[c, axis] += area
        for a in range(len(v)):
            length = np.sqrt(n[a, 0] ** 2 + n[a, 1] ** 2 + n[a, 2] ** 2) + 1e-20
            for axis in range(3):
                n[a, axis] /= length
    return normals


@cache
def _unit_solid(shape: str) -> tuple[np.ndarray, np.ndarray]:
    if shape == "ball":
        ball = trimesh.creation.icosphere(2, radius=0.5)
        return np.array(ball.vertices), np.array(ball.faces, np.int32)
    # Faces share no vertices, so that edges stay sharp.
    source = trimesh.creation.box() if shape == "box" else trimesh.creation.cylinder(0.5, 1, 14)
    corners = np.array(source.triangles).reshape(-1, 3)
    return corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3)


def solid(shape: str, size_m: Sequence[float], base_m: Sequence[float], look: np.ndarray) -> Mesh:
    """A "box", "cylinder" or "ball" of the given extents, standing on `base_m`."""
    unit, faces = _unit_solid(shape)
    vertices = ((unit + np.array([0, 0, 0.5])) * size_m + base_m).astype(np.float32)
    normals, zeros = vertex_normals(vertices[None], faces)[0], np.zeros(len(faces), np.int32)
    return Mesh(vertices, normals, vertices, faces, zeros, zeros + SCENERY, look[None])


def placed(mesh: Mesh, position_m: np.ndarray, yaw: float) -> Mesh:
    """Turned about the vertical, then moved to (x, y)."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
    shift = np.array([*position_m, 0], np.float32)
    return mesh._replace(vertices_m=mesh.vertices_m @ turn + shift, normals=mesh.normals @ turn)
