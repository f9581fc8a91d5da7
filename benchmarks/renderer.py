"""The Numba rasteriser against Embree, on one thread: which triangle does each pixel see?

Needs `pip install -e ".[benchmarks]"`. Rays are made before the clock starts.
"""

import os

import numpy as np
from embreex import mesh_construction, rtcore_scene
from timing import compare

from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rendering.raster import rasterize
from crowdtool.simulation.rendering.world import batches
from crowdtool.simulation.simulator import FrameId, Simulator


def run(people, size, **camera):
    recipe = preset("demo", people=(people, people), size=size, **camera)
    frame = Simulator(recipe, 0).frame(FrameId("train", 0, 0))
    drawn, camera = batches(frame.world.crowd, frame.world.mesh), frame.shot.cameras[0]
    (bodies, body_faces), (scenery, scenery_faces) = drawn
    starts = np.arange(people + 1, dtype=np.int32) * bodies.shape[1]
    vertices = np.vstack([bodies.reshape(-1, 3), scenery[0]])
    faces = np.vstack([*(body_faces + start for start in starts[:-1]), scenery_faces + starts[-1]])
    pixels = np.dstack(
        [*np.meshgrid(np.arange(size[1]) + 0.5, np.arange(size[0]) + 0.5), np.ones(size)]
    )
    rays = (pixels.reshape(-1, 3) @ np.linalg.inv(camera.intrinsics).T @ camera.rotation).astype(
        np.float32
    )
    origins = np.tile(camera.centre_m.astype(np.float32), (len(rays), 1))

    def build():
        scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(scene, vertices, faces)
        return scene

    built = build()
    agree = (built.run(origins, rays).reshape(size) == rasterize(drawn, camera).face).mean()
    compare(
        f"{people} people, {size[1]} x {size[0]}, {agree:.2%} of pixels agree",
        lambda: rasterize(drawn, camera),
        embree=lambda: build().run(origins, rays),
        embree_further_views=lambda: built.run(origins, rays),
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    run(100, (432, 768))
    run(100, (1080, 1920))
    run(1000, (1080, 1920), distance_m=(30.0, 40.0))
