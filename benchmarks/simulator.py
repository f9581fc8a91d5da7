"""Views written per second, with labels, masks and JPEG, as the crowd and the picture grow."""

import resource
import tempfile
import time
from pathlib import Path

from crowdtool.simulation import generate
from crowdtool.simulation.recipe import preset

FULL_HD = (1080, 1920)


def run(people, size, frames=12, **changes):
    settings = dict(
        people=(people, people), size=size, scenes=(6, 0, 0), frames_per_scene=frames // 6
    )
    # Distance follows the crowd, so that it fills the picture.
    settings |= dict(distance_m=(1.2 * people**0.5,) * 2, pitch_deg=(25, 45), fov_deg=(45, 55))
    recipe = preset("demo", **settings | dict(head_px=(1, 200), per_m2=(0.6, 1.5)) | changes)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        generate.simulate(recipe, Path(folder))
        seconds = time.perf_counter() - start
        views = len(list(Path(folder).rglob("*.jpg")))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    kind = "rig views" if recipe.rig else "video frames" if recipe.fps else "stills"
    print(
        f"{people} people, {size[1]} x {size[0]}: {views / seconds:.2f} {kind} a second; peak so "
        f"far {peak_gb:.2f} GB"
    )


if __name__ == "__main__":
    run(20, (128, 192), 6)  # compiles the kernels
    run(100, FULL_HD, 24)
    run(1000, (540, 960), 24)
    run(1000, FULL_HD, 24)
    run(1000, FULL_HD, 60, fps=25.0)
    run(1000, FULL_HD, 6, rig=preset("rig_small", **{"rig.region_m": (35, 40)}).rig)
    run(1000, (2160, 3840))
    run(5000, FULL_HD)
