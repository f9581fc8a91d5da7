"""Writing a simulated dataset in ANTHROPOS-V's layout, resumably."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from crowdtool.errors import InputError
from crowdtool.files import write_text
from crowdtool.images import write_jpeg
from crowdtool.simulation import layout
from crowdtool.simulation.recipe import SPLITS, Recipe, preset
from crowdtool.simulation.simulator import FrameId, Simulator, adds_volume, frame_ids
from crowdtool.simulation.view import View, World

# Raise this with any change to what a recipe renders, so that old frames never mix with new.
SIMULATOR_VERSION = 1


def _image_name(which: FrameId) -> str:
    return f"scene_{which.scene:04d}/img1/{which.frame:06d}.jpg"


def _rounded(values: np.ndarray, decimals: int) -> list[Any]:
    return (
        values.astype(np.float64).round(decimals) if values.dtype.kind == "f" else values
    ).tolist()


def _labels(world: World, view: View) -> dict[str, Any]:
    kept, camera = adds_volume(view), view.camera
    shares_m3 = world.crowd.keypoint_volume_l[kept].astype(np.float64) / 1000
    return {
        "human_num": int(kept.sum()),
        "points": np.dstack([view.keypoints_px[kept].round(2), shares_m3.round(7)]).tolist(),
        "out_frame_per_joint": (~view.in_frame[kept]).astype(int).tolist(),
        # Rounded down, so that no level crosses the threshold of visibility.
        "occlusion_per_joint_level": (np.floor(view.occlusion[kept] * 100) / 100).tolist(),
        **{name: _rounded(values[kept], 4) for name, values in world.crowd.facts.items()},
        "camera": {
            "intrinsics": camera.intrinsics.tolist(),
            "rotation": camera.rotation.tolist(),
            "translation_m": camera.translation_m.tolist(),
        },
    }


def _identity(recipe: Recipe, seed: int) -> dict[str, Any]:
    identity = {"simulator": SIMULATOR_VERSION, "seed": seed, "recipe": asdict(recipe)}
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


def simulate(
    recipe: Recipe,
    root: Path,
    seed: int = 0,
    shard: tuple[int, int] = (0, 1),
    workers: int | None = None,
) -> bool:
    """Render the frames that `root` lacks, and say whether the dataset is now complete.

    The files are the same for any number of workers or shards, and after an interruption.
    """
    if seed < 0 or (workers is not None and workers < 1):
        raise InputError("The seed cannot be negative, and there must be at least one worker.")
    identity, frames = _identity(recipe, seed), frame_ids(recipe)
    _claim(root, identity)

    def paths(which: FrameId) -> tuple[Path, Path]:
        image = root / "images" / _image_name(which)
        return image, layout.label_path(root, image)

    def is_done(which: FrameId) -> bool:
        return all(path.is_file() for path in paths(which))

    def mark(complete: bool) -> None:
        write_text(root / layout.MANIFEST, json.dumps(identity | {"complete": complete}, indent=1))

    def write(simulator: Simulator, which: FrameId) -> None:
        (world, view), (image, labels) = simulator.frame(which), paths(which)
        write_jpeg(image, view.image)
        write_text(labels, json.dumps(_labels(world, view), separators=(",", ":")))

    own = frames[shard[0] :: shard[1]]
    if todo := [which for which in own if not is_done(which)]:
        mark(complete=False)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # frames run side by side, and sums must not depend on cores
        pool = ThreadPoolExecutor(workers or threads)
        try:
            simulator = Simulator(recipe, seed)
            written = pool.map(lambda which: write(simulator, which), todo)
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
        for split in SPLITS:
            names = (_image_name(which) for which in frames if which.split == split)
            write_text(layout.list_path(root, split), "".join(f"{name}\n" for name in names))
        mark(complete=True)
    return True


def cached_dataset(name: str) -> Path:
    """A preset's folder under $CROWDTOOL_DATA (default ./data), rendered or finished if need be."""
    recipe = preset(name)
    digest = hashlib.sha256(json.dumps(_identity(recipe, 0)).encode()).hexdigest()[:8]
    root = Path(os.environ.get("CROWDTOOL_DATA", "data"), "simulated", f"{name.lower()}-{digest}")
    simulate(recipe, root)
    return root
