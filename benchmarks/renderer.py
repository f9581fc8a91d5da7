"""The Numba rasteriser against Embree, on one thread: which triangle does each pixel see?

Needs `pip install -e ".[benchmarks]"`. Rays are made before the clock starts.
"""

import os
from dataclasses import replace

import numpy as np
from embreex import mesh_construction, rtcore_scene
from timing import compare

from crowdtool.simulation.raster import rasterize
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator


def run(people, size, **camera):
    recipe = replace(
        preset("demo"), people=(people // 2, people), size=size, characters=(people,) * 3, **camera
    )
    simulator = Simulator(recipe, 0)
    world, view = max(
        (simulator.frame(FrameId("train", 0, frame)) for frame in range(4)),
        key=lambda f: len(f[1].occlusion),
    )
    mesh, camera = world.mesh, view.camera
    pixels = np.dstack(
        [*np.meshgrid(np.arange(size[1]) + 0.5, np.arange(size[0]) + 0.5), np.ones(size)]
    )
    rays = (pixels.reshape(-1, 3) @ np.linalg.inv(camera.intrinsics).T @ camera.rotation).astype(
        np.float32
    )
    origins = np.tile(camera.centre_m.astype(np.float32), (len(rays), 1))

    def build():
        scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(scene, mesh.vertices_m, mesh.faces)
        return scene

    built = build()
    agree = (built.run(origins, rays).reshape(size) == rasterize(mesh, camera).face).mean()
    compare(
        f"{len(view.occlusion)} people, {size[1]} x {size[0]}, {agree:.2%} of pixels agree",
        lambda: rasterize(mesh, camera),
        embree=lambda: build().run(origins, rays),
        embree_further_views=lambda: built.run(origins, rays),
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    run(100, (432, 768))
    run(100, (1080, 1920))
    run(1000, (1080, 1920), distance_m=(30.0, 40.0))
