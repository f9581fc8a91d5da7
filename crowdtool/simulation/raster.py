"""Which triangle each pixel sees.

Triangles are tested in homogeneous coordinates, so those that pass behind the camera need no
clipping and interpolation is right under perspective.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from crowdtool.geometry import Camera
from crowdtool.simulation.mesh import Mesh

Vector = tuple[float, float, float]


class Raster(NamedTuple):
    face: np.ndarray  # (H, W) int32, -1 for the sky
    nearness: np.ndarray  # (H, W) float32, 1 / depth in metres; 0 for the sky
    projected: np.ndarray  # (V, 5): x * depth, y * depth, depth, x, y


@njit(cache=True, nogil=True, inline="always")
def edge(projected: np.ndarray, a: int, b: int) -> Vector:
    """Its dot product with a pixel (x, y, 1) is the unnormalised weight of the third corner.

    Without fastmath two faces get exactly opposite values on a shared edge, so no pixel leaks.
    """
    ax, ay, aw = projected[a, 0], projected[a, 1], projected[a, 2]
    bx, by, bw = projected[b, 0], projected[b, 1], projected[b, 2]
    return aw * by - ay * bw, ax * bw - aw * bx, ay * bx - ax * by


@njit(cache=True, nogil=True, inline="always")
def transform(m: np.ndarray, x: float, y: float, z: float) -> Vector:
    """A (3, 4) matrix times (x, y, z, 1)."""
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _rasterize(
    vertices: np.ndarray, faces: np.ndarray, matrix: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    p = np.empty((len(vertices), 5))
    for v in range(len(vertices)):
        x, y, depth = transform(matrix, vertices[v, 0], vertices[v, 1], vertices[v, 2])
        p[v, 0], p[v, 1], p[v, 2], p[v, 3], p[v, 4] = x, y, depth, x / depth, y / depth
    seen, nearness = np.full((height, width), -1, np.int32), np.zeros((height, width), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        left, right, top, bottom = 0.0, width - 1.0, 0.0, height - 1.0
        if min(p[a, 2], p[b, 2], p[c, 2]) > 0:
            left = max(left, np.ceil(min(p[a, 3], p[b, 3], p[c, 3]) - 0.5))
            right = min(right, np.floor(max(p[a, 3], p[b, 3], p[c, 3]) - 0.5))
            top = max(top, np.ceil(min(p[a, 4], p[b, 4], p[c, 4]) - 0.5))
            bottom = min(bottom, np.floor(max(p[a, 4], p[b, 4], p[c, 4]) - 0.5))
        if (left > right) | (top > bottom) | (max(p[a, 2], p[b, 2], p[c, 2]) <= 0):
            continue
        ea = edge(p, b, c)
        volume = ea[0] * p[a, 0] + ea[1] * p[a, 1] + ea[2] * p[a, 2]
        if volume <= 0:  # it faces away
            continue
        eb, ec = edge(p, c, a), edge(p, a, b)
        per_x, per_y = (ea[0] + eb[0] + ec[0]) / volume, (ea[1] + eb[1] + ec[1]) / volume
        at_origin = (ea[2] + eb[2] + ec[2]) / volume
        for row in range(int(top), int(bottom) + 1):
            y, first, last = row + 0.5, left, right
            for slope, rise, offset in (ea, eb, ec):
                level = rise * y + offset
                if slope > 0:
                    first = max(first, -level / slope - 0.5)
                elif slope < 0:
                    last = min(last, -level / slope - 0.5)
                elif level < 0:
                    last = -1.0
            if first <= last:
                for col in range(math.ceil(first), math.floor(last) + 1):
                    near = per_x * (col + 0.5) + per_y * y + at_origin
                    if near > nearness[row, col]:
                        nearness[row, col], seen[row, col] = near, face
    return seen, nearness, p


def rasterize(mesh: Mesh, camera: Camera) -> Raster:
    return Raster(*_rasterize(mesh.vertices_m, mesh.faces, camera.matrix, *camera.size))
