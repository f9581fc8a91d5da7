"""What one camera sees of a world."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numba import njit

from crowdtool.geometry import Camera
from crowdtool.geometry.lenses import OpenCVLens
from crowdtool.simulation.rendering.raster import rasterize, transform
from crowdtool.simulation.rendering.sensor import Sensor, expose
from crowdtool.simulation.rendering.shading import shade
from crowdtool.simulation.rendering.world import World, batches
from crowdtool.simulation.textures import bank

PROBE_M = 0.06  # a keypoint's occlusion is judged on a disc of this radius


class View(NamedTuple):
    camera: Camera
    image: np.ndarray  # (H, W, 3) RGB
    jpeg_quality: int
    mask: np.ndarray  # (H, W) a person's index in the crowd, or SCENERY
    keypoints_px: np.ndarray  # (N, 22, 2)
    in_frame: np.ndarray  # (N, 22)
    occlusion: np.ndarray  # (N, 22) from 0 to 1; 1 outside the frame
    box_px: np.ndarray  # (N, 4) left, top, right, bottom of the whole clothed body
    visible_box_px: np.ndarray  # (N, 4) of the person's part of the mask; zero without one


def with_lens(camera: Camera, sensor: Sensor) -> Camera:
    corner = np.hypot(*camera.size) / 2 / camera.intrinsics[0, 0]
    return replace(camera, lens=OpenCVLens(sensor.k1 / corner**2) if sensor.k1 else None)


def _pinhole(camera: Camera, samples: int) -> tuple[Camera, np.ndarray]:
    """A finer camera without a lens that sees all that `camera` does, and `shade`'s `zoom`."""
    focal_px, corner_px = camera.intrinsics[0, 0], np.hypot(*camera.size) / 2
    ideal = np.linspace(1e-6, 1.25 * corner_px / focal_px, 512)
    bent = ideal if camera.lens is None else camera.lens.distort(np.outer(ideal, (1, 0)))[0][:, 0]
    zoom = samples * np.interp(
        np.linspace(0, 1, 64), (bent * focal_px / corner_px) ** 2, ideal / bent
    )
    half = np.ceil(np.multiply(camera.size, zoom.max()) / 2 - 1e-6) + 1
    size = (2 * half + np.multiply(camera.size, samples) % 2).astype(int)  # so that samples line up
    shift_px = (size - np.multiply(camera.size, samples))[::-1] / 2
    return replace(camera, lens=None).moved(
        np.full(2, samples), shift_px, tuple(size.tolist())
    ), zoom


@njit(cache=True, nogil=True, fastmath=True)
def _occlusion(
    seen: np.ndarray,
    nearness: np.ndarray,
    body_faces: int,
    face_owner: np.ndarray,
    probes: np.ndarray,
    in_frame: np.ndarray,
) -> np.ndarray:
    """In each disc (x, y, radius, depth): the pixels of others in front, over those plus one's own.

    People do not hide themselves. A disc with neither kind of pixel counts as hidden.
    """
    levels, on_bodies = np.ones(in_frame.shape), len(in_frame) * body_faces
    for person, joint in zip(*np.nonzero(in_frame)):
        x, y, radius, depth = probes[person, joint]
        own, hidden, step = 0, 0, 1 + int(radius / 6)
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, seen.shape[0]), step):
            for col in range(
                max(int(x - radius), 0), min(int(x + radius) + 1, seen.shape[1]), step
            ):
                if (col + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 <= radius**2:
                    face = seen[row, col]
                    if 0 <= face - person * body_faces < body_faces or (
                        face >= on_bodies and face_owner[face - on_bodies] == person
                    ):
                        own += 1
                    else:
                        hidden += nearness[row, col] * depth > 1
        if own:
            levels[person, joint] = hidden / (own + hidden)
    return levels


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _outermost(bodies: np.ndarray, pose: np.ndarray, k1: float) -> np.ndarray:
    """(N, 4, 3): each body's leftmost, highest, rightmost and lowest vertex in the picture."""
    found = np.empty((len(bodies), 4, 3))
    for who, vertices in enumerate(bodies):
        best = np.full(4, -1e30)
        for v in range(len(vertices)):
            x, y, depth = transform(pose, vertices[v, 0], vertices[v, 1], vertices[v, 2])
            near = 1 / max(depth, 1e-6)
            near *= max(1 + k1 * (x * x + y * y) * near * near, 0.7)
            for side, reach in enumerate((-x * near, -y * near, x * near, y * near)):
                if reach > best[side]:
                    best[side] = reach
                    for axis in range(3):
                        found[who, side, axis] = vertices[v, axis]
    return found


@njit(cache=True, nogil=True)
def _visible_boxes(mask: np.ndarray, count: int) -> np.ndarray:
    boxes = np.zeros((count, 4), np.int64)
    for row in range(mask.shape[0]):
        for col in range(mask.shape[1]):
            who = mask[row, col]
            if who >= 0:
                if boxes[who, 3] == 0:
                    boxes[who, 0], boxes[who, 1] = col, row
                boxes[who, 0], boxes[who, 2], boxes[who, 3] = (
                    min(boxes[who, 0], col),
                    max(boxes[who, 2], col + 1),
                    row + 1,
                )
    return boxes


def render(
    world: World, camera: Camera, sensor: Sensor, samples: int, rng: np.random.Generator
) -> View:
    """`camera` is centred, and its lens is radial. Each pixel averages `samples` squared points."""
    (fine, zoom), crowd, light = _pinhole(camera, samples), world.crowd, world.light
    raster = rasterize(batches(crowd, world.mesh), fine)
    rays = np.column_stack([fine.rotation.T @ np.linalg.inv(fine.intrinsics), fine.centre_m])
    image, mask = np.empty((*camera.size, 3), np.uint8), np.empty(camera.size, np.int32)
    textures = bank().view("<u4").ravel()
    shade(
        crowd.bodies,
        world.mesh,
        raster,
        light,
        world.shadows,
        textures,
        rays,
        zoom,
        samples,
        image,
        mask,
    )

    keypoints_px, _, in_frame = camera.locate(crowd.keypoints_m)
    fine_px, depth_m = fine.project(crowd.keypoints_m)
    probes = np.dstack(
        [fine_px, np.maximum(PROBE_M * fine.intrinsics[0, 0] / depth_m, 1.0), depth_m]
    )
    pose, k1 = (
        np.column_stack([camera.rotation, camera.translation_m]),
        getattr(camera.lens, "k1", 0.0),
    )
    outermost_px = camera.project(_outermost(crowd.bodies.vertices_m, pose, float(k1)))[0]
    return View(
        camera,
        expose(image, sensor, light.rain, bool(light.lamps.any()), rng),
        sensor.jpeg_quality,
        mask,
        keypoints_px,
        in_frame,
        _occlusion(*raster, len(crowd.bodies.faces), world.mesh.face_owner, probes, in_frame),
        outermost_px[:, range(4), (0, 1, 0, 1)],
        _visible_boxes(mask, len(in_frame)),
    )
