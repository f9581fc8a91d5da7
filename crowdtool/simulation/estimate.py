"""How long a recipe will take and how much disk, from rendering a few of its frames."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from crowdtool.simulation.recipe import Recipe
from crowdtool.simulation.simulator import FrameId, Simulator
from crowdtool.simulation.writers import writer_for

_VIEWS_PER_FRAME, _FRAMES = 2, 6


class Cost(NamedTuple):
    """Of one frame with all its views, on one core."""

    seconds: float
    size_bytes: float


def frame_cost(simulator: Simulator, frames: list[FrameId]) -> Cost:
    """It is rough, since frames differ in their crowds."""
    recipe: Recipe = simulator.recipe
    trial, seconds = frames[:: -(-len(frames) // _FRAMES)], 0.0
    with tempfile.TemporaryDirectory() as folder:
        writer = writer_for(recipe, Path(folder))
        all_views, writer.views = writer.views, min(writer.views, _VIEWS_PER_FRAME)
        writer.write(simulator, trial[0])  # compiles the kernels
        for which in trial:
            simulator.frame(which)  # builds the scene and any video, which its frames share
            start = time.perf_counter()
            simulator.frame(which)
            staged = time.perf_counter()
            writer.write(simulator, which)
            views_s = time.perf_counter() - staged - (staged - start)
            seconds += staged - start + max(views_s, 0) * all_views / writer.views
        size_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*.*"))
    return Cost(seconds / len(trial), size_bytes / len(trial) * all_views / writer.views)
