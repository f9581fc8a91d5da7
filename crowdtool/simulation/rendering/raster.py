"""Which triangle each pixel sees.

Triangles are tested in homogeneous coordinates, so those that pass behind the camera need no
clipping and depth is right under perspective.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from crowdtool.geometry import Camera

Vector = tuple[float, float, float]


class Raster(NamedTuple):
    face: np.ndarray  # (H, W) int32, numbered across all that was drawn; -1 for the sky
    nearness: np.ndarray  # (H, W) float32, 1 / depth in metres; 0 for the sky


@njit(cache=True, nogil=True, inline="always")
def _edge(p: np.ndarray, a: Any, b: Any) -> Vector:
    """Its dot product with a pixel (x, y, 1) is the unnormalised weight of the third corner.

    Without fastmath two faces get exactly opposite values on a shared edge, so no pixel leaks.
    """
    ax, ay, aw, bx, by, bw = p[a, 0], p[a, 1], p[a, 2], p[b, 0], p[b, 1], p[b, 2]
    return aw * by - ay * bw, ax * bw - aw * bx, ay * bx - ax * by


@njit(cache=True, nogil=True, inline="always")
def transform(m: np.ndarray, x: float, y: float, z: float) -> Vector:
    """A (3, 4) matrix times (x, y, z, 1)."""
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@njit(cache=True, nogil=True, inline="always")
def _corners(faces: np.ndarray, face: Any) -> tuple[Any, Any, Any]:
    # Unsigned, so that indexing with them needs no check for negative numbers.
    return np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])


@njit(cache=True, nogil=True, inline="always")
def _span(bounds: np.ndarray, a: Any, b: Any, c: Any, axis: int, length: int) -> tuple[int, int]:
    """The first and last column (axis 0) or row (axis 1) that a face may cover."""
    first = min(bounds[a, axis], bounds[b, axis], bounds[c, axis])
    last = max(bounds[a, axis + 2], bounds[b, axis + 2], bounds[c, axis + 2])
    return max(first, 0), min(last, length - 1)


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    meshes: np.ndarray,
    faces: np.ndarray,
    matrix: np.ndarray,
    first_face: int,
    seen: np.ndarray,
    nearness: np.ndarray,
) -> None:
    (height, width), count = seen.shape, meshes.shape[1]
    p = np.empty((count, 3))
    # For each vertex: the first column and row at or after it, then the last before it.
    bounds = np.empty((count, 4), np.int32)
    found = np.empty(len(faces), np.uint32)
    for item, vertices in enumerate(meshes):
        for v in range(count):
            x, y, depth = transform(matrix, vertices[v, 0], vertices[v, 1], vertices[v, 2])
            p[v, 0], p[v, 1], p[v, 2] = x, y, depth
            col, row = (
                min(max(x / depth, -1.0), width + 1.0),
                min(max(y / depth, -1.0), height + 1.0),
            )
            bounds[v, 0], bounds[v, 1] = math.ceil(col - 0.5), math.ceil(row - 0.5)
            bounds[v, 2], bounds[v, 3] = math.floor(col - 0.5), math.floor(row - 0.5)
            if depth <= 0:
                bounds[v, 0], bounds[v, 1], bounds[v, 2], bounds[v, 3] = 0, 0, width, height
        # Most faces turn away or miss every pixel centre. Listing the rest takes no branch.
        wanted = 0
        for face in range(len(faces)):
            a, b, c = _corners(faces, face)
            left, right = _span(bounds, a, b, c, 0, width)
            top, bottom = _span(bounds, a, b, c, 1, height)
            ea = _edge(p, b, c)
            facing = ea[0] * p[a, 0] + ea[1] * p[a, 1] + ea[2] * p[a, 2] > 0
            found[wanted] = face
            wanted += (
                (left <= right) & (top <= bottom) & facing & (max(p[a, 2], p[b, 2], p[c, 2]) > 0)
            )
        for index in found[:wanted]:
            a, b, c = _corners(faces, index)
            top, bottom = _span(bounds, a, b, c, 1, height)
            ea, eb, ec = _edge(p, b, c), _edge(p, c, a), _edge(p, a, b)
            per_volume = 1 / (ea[0] * p[a, 0] + ea[1] * p[a, 1] + ea[2] * p[a, 2])
            per_x, per_y = (
                (ea[0] + eb[0] + ec[0]) * per_volume,
                (ea[1] + eb[1] + ec[1]) * per_volume,
            )
            at_origin, number = (
                (ea[2] + eb[2] + ec[2]) * per_volume,
                np.int32(first_face + item * len(faces) + index),
            )
            # A level edge counts as one that leans very slightly.
            leans = -1 / (ea[0] or 1e-200), -1 / (eb[0] or 1e-200), -1 / (ec[0] or 1e-200)
            for row in range(top, bottom + 1):
                y, first, last = row + 0.5, 0.0, width - 1.0
                for edge, lean in ((ea, leans[0]), (eb, leans[1]), (ec, leans[2])):
                    crossing = (edge[1] * y + edge[2]) * lean - 0.5
                    first = max(first, crossing if lean < 0 else 0.0)
                    last = min(last, crossing if lean > 0 else last)
                nears, numbers, level = (
                    nearness[row],
                    seen[row],
                    per_y * y + at_origin + 0.5 * per_x,
                )
                for col in range(
                    np.uint64(math.ceil(min(first, width))),
                    np.uint64(math.floor(max(last, -1.0)) + 1),
                ):
                    near = np.float32(per_x * col + level)
                    nearer = near > nears[col]
                    numbers[col] = number if nearer else numbers[col]
                    nears[col] = near if nearer else nears[col]


def rasterize(batches: Sequence[tuple[np.ndarray, np.ndarray]], camera: Camera) -> Raster:
    """A batch is (N, V, 3) vertices and the (F, 3) faces that they share. The lens is ignored."""
    raster, first_face = (
        Raster(np.full(camera.size, -1, np.int32), np.zeros(camera.size, np.float32)),
        0,
    )
    for meshes, faces in batches:
        _draw(meshes, faces, camera.matrix, first_face, *raster)
        first_face += len(meshes) * len(faces)
    return raster
