"""Writing a simulated dataset, resumably."""

import hashlib
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from crowdtool.errors import InputError
from crowdtool.io.files import write_text
from crowdtool.simulation import layout
from crowdtool.simulation.estimate import frame_cost
from crowdtool.simulation.recipe import Recipe, preset
from crowdtool.simulation.simulator import FrameId, Simulator, frame_ids
from crowdtool.simulation.writers import writer_for

# Raise this with any change to what a recipe renders, so that old frames never mix with new.
SIMULATOR_VERSION = 2
_WORTH_ESTIMATING = 200  # images
# A dataset that uses none of these is the same one in releases that lack them.
_NAMED_WHEN_ON = (
    *("camera_conditions", "bmi", "unusual_share", "clutter_share", "px_per_m"),
    *("camera_height_m", "level", "fill", "setups", "mounts", "stream"),
)


def _identity(recipe: Recipe, seed: int) -> dict[str, Any]:
    def in_use(settings: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in settings if value or name not in _NAMED_WHEN_ON}

    settings = asdict(recipe, dict_factory=in_use)
    identity = {"simulator": SIMULATOR_VERSION, "seed": seed, "recipe": settings}
    return json.loads(json.dumps(identity))  # as it reads back from a file


def _claim(root: Path, identity: dict[str, Any]) -> None:
    """Refuse a folder that holds anything but this same simulation."""
    # Listed first: another shard may be claiming the folder right now, and its manifest comes
    # before its frames.
    occupied = root.is_dir() and any(not path.name.startswith(".") for path in root.iterdir())
    manifest = layout.read_manifest(root)
    if manifest is None and occupied:
        raise InputError(f"{root} holds other files. Simulate into a new or empty folder.")
    if manifest is not None and any(manifest.get(key) != identity[key] for key in identity):
        raise InputError(f"{root} holds a simulation of another recipe or seed. Use a new folder.")


def _announce(
    simulator: Simulator, todo: list[FrameId], root: Path, workers: int, refuse: bool
) -> None:
    seconds, size_bytes = (len(todo) * cost for cost in frame_cost(simulator, todo))
    free_bytes = shutil.disk_usage(
        next(p for p in (root, *root.absolute().parents) if p.exists())
    ).free
    hours = seconds / min(workers, os.cpu_count() or 1) / 3600
    duration = f"{hours:.1f} hours" if hours > 1.5 else f"{60 * hours:.1f} minutes"
    estimate = f"about {size_bytes / 1e9:.2f} GB of the {free_bytes / 1e9:.0f} GB free"
    print(f"{len(todo):,} frames will take about {duration} here, and {estimate}.", file=sys.stderr)
    if refuse and size_bytes > free_bytes:
        raise InputError(f"{root} would need {estimate}. Free some space, or render fewer scenes.")


def simulate(
    recipe: Recipe,
    root: Path,
    seed: int = 0,
    shard: tuple[int, int] = (0, 1),
    workers: int | None = None,
    estimate_only: bool = False,
) -> bool:
    """Render the frames that `root` lacks, and say whether the dataset is now complete.

    The files are the same for any number of workers or shards, and after an interruption.
    """
    if seed < 0 or (workers is not None and workers < 1):
        raise InputError("The seed cannot be negative, and there must be at least one worker.")
    identity, frames = _identity(recipe, seed), frame_ids(recipe)
    _claim(root, identity)

    writer = writer_for(recipe, root)

    def is_done(which: FrameId) -> bool:
        return all(path.is_file() for path in writer.paths(which))

    def mark(complete: bool) -> None:
        write_text(root / layout.MANIFEST, json.dumps(identity | {"complete": complete}, indent=1))

    own = frames[shard[0] :: shard[1]]
    if todo := [which for which in own if not is_done(which)]:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # frames run side by side, and sums must not depend on cores
        pool = ThreadPoolExecutor(workers or threads)
        try:
            simulator = Simulator(recipe, seed)
            if estimate_only or len(todo) * writer.views > _WORTH_ESTIMATING:
                _announce(simulator, todo, root, workers or threads, refuse=not estimate_only)
            if estimate_only:
                return False
            mark(complete=False)
            written = pool.map(partial(writer.write, simulator), todo)
            done = len(own) - len(todo)
            for _ in tqdm(
                written, f"Simulating {root}", len(own), initial=done, unit="frame", mininterval=1
            ):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)
    if not all(map(is_done, frames)):
        return False
    if todo or not (layout.read_manifest(root) or {}).get("complete"):
        writer.finish()
        mark(complete=True)
    return True


def cached_dataset(name: str) -> Path:
    """A preset's folder under $CROWDTOOL_DATA (default ./data), rendered or finished if need be."""
    recipe = preset(name)
    digest = hashlib.sha256(json.dumps(_identity(recipe, 0)).encode()).hexdigest()[:8]
    root = Path(os.environ.get("CROWDTOOL_DATA", "data"), "simulated", f"{name.lower()}-{digest}")
    simulate(recipe, root)
    return root
