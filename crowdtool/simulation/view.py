"""A world at one instant, and what any number of cameras see of it."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from crowdtool.geometry import Camera
from crowdtool.simulation.crowd import Crowd
from crowdtool.simulation.mesh import SCENERY, Mesh, join
from crowdtool.simulation.places import Place
from crowdtool.simulation.raster import rasterize
from crowdtool.simulation.shading import Light, Shadows, cast_shadows, shade

PROBE_M = 0.06  # a keypoint's occlusion is judged on a disc of this radius


class World(NamedTuple):
    crowd: Crowd
    mesh: Mesh
    light: Light
    shadows: Shadows


class View(NamedTuple):
    camera: Camera
    image: np.ndarray  # (H, W, 3) RGB
    mask: np.ndarray  # (H, W) a person's index in the crowd, or SCENERY
    keypoints_px: np.ndarray  # (N, 22, 2)
    in_frame: np.ndarray  # (N, 22)
    occlusion: np.ndarray  # (N, 22) from 0 to 1; 1 outside the frame


def assemble(place: Place, crowd: Crowd, light: Light, shadow_side: int) -> World:
    mesh = join([crowd.mesh, place.mesh])
    return World(
        crowd, mesh, light, cast_shadows(mesh, light, np.zeros(3), place.radius_m, shadow_side)
    )


@njit(cache=True, nogil=True)
def _occlusion(
    seen: np.ndarray,
    nearness: np.ndarray,
    face_owner: np.ndarray,
    probes: np.ndarray,
    in_frame: np.ndarray,
) -> np.ndarray:
    """In each disc (x, y, radius, depth): the pixels of others in front, over those plus one's own.

    People do not hide themselves. A disc with neither kind of pixel counts as hidden.
    """
    levels = np.ones(in_frame.shape)
    for person, joint in zip(*np.nonzero(in_frame)):
        x, y, radius, depth = probes[person, joint]
        own = hidden = 0
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, seen.shape[0])):
            for col in range(max(int(x - radius), 0), min(int(x + radius) + 1, seen.shape[1])):
                if seen[row, col] < 0 or (col + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 > radius**2:
                    continue
                if face_owner[seen[row, col]] == person:
                    own += 1
                elif nearness[row, col] * depth > 1:
                    hidden += 1
        if own:
            levels[person, joint] = hidden / (own + hidden)
    return levels


def render(world: World, camera: Camera, supersample: int) -> View:
    height, width = camera.size
    fine = camera.resized((height * supersample, width * supersample))
    raster = rasterize(world.mesh, fine)
    image = shade(world.mesh, raster, world.light, world.shadows)
    points_px, depth_m = fine.project(world.crowd.keypoints_m)
    in_frame = camera.sees(world.crowd.keypoints_m)
    radius_px = np.maximum(PROBE_M * fine.intrinsics[0, 0] / depth_m, 1.0)
    probes = np.dstack([points_px, radius_px, depth_m])
    seen = raster.face[supersample // 2 :: supersample, supersample // 2 :: supersample]
    return View(
        camera,
        cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA),
        np.where(seen < 0, SCENERY, world.mesh.face_owner[seen]),
        points_px / supersample,
        in_frame,
        _occlusion(raster.face, raster.nearness, world.mesh.face_owner, probes, in_frame),
    )
