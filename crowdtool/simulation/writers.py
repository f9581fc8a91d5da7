"""A frame's files, in the two papers' layouts. A frame is done when all its `paths` exist."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import orjson

from crowdtool.io.files import write_bytes, write_text
from crowdtool.io.images import write_jpeg
from crowdtool.simulation import labels, layout
from crowdtool.simulation.recipe import SPLITS, Recipe
from crowdtool.simulation.simulator import FrameId, Simulator, frame_ids


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))


def _write_mask(path: Path, mask: np.ndarray, listed: np.ndarray) -> None:
    """0 for no one, else 1 + the person's row among those who are `listed`."""
    rows = np.r_[np.cumsum(listed) * listed, 0].astype(np.uint16)
    write_bytes(path, cv2.imencode(".png", rows[mask])[1].tobytes())


class AnthroposWriter:
    views = 1

    def __init__(self, recipe: Recipe, root: Path) -> None:
        self.recipe, self.root = recipe, root

    def image_path(self, which: FrameId) -> Path:
        return self.root / f"images/scene_{which.scene:04d}/img1/{which.frame:06d}.jpg"

    def people_path(self, which: FrameId) -> Path:
        return layout.label_path(self.root, self.image_path(which))

    def paths(self, which: FrameId) -> list[Path]:
        mask = self.root / f"masks/scene_{which.scene:04d}/{which.frame}.png"
        return [self.image_path(which), mask, self.people_path(which)]

    def write(self, simulator: Simulator, which: FrameId) -> None:
        frame, (image, mask, people) = simulator.frame(which), self.paths(which)
        view = simulator.view(frame)
        write_jpeg(image, view.image, view.jpeg_quality)
        _write_mask(mask, view.mask, labels.adds_volume(view))
        _write_json(people, labels.anthropos_labels(frame, view))

    def finish(self) -> None:
        for split in SPLITS:
            images = (self.image_path(f) for f in frame_ids(self.recipe) if f.split == split)
            names = (image.relative_to(self.root / "images").as_posix() for image in images)
            write_text(layout.list_path(self.root, split), "".join(f"{name}\n" for name in names))


class SynMVCrowdWriter:
    def __init__(self, recipe: Recipe, root: Path) -> None:
        assert recipe.rig is not None
        self.recipe, self.root, self.views = recipe, root, 4 + recipe.rig.ring

    def folder(self, which: FrameId) -> Path:
        return self.root / which.split / f"scene_{which.scene}" / str(which.frame)

    def _view_paths(self, which: FrameId, view: int) -> list[Path]:
        names = "jpgs/{}.jpg", "masks/{}.png", "keypoints/{}.json", "jsons/{}.json"
        return [self.folder(which) / name.format(view) for name in names]

    def image_path(self, which: FrameId) -> Path:
        return self._view_paths(which, 0)[0]

    def people_path(self, which: FrameId) -> Path:
        return self.folder(which) / "people.json"

    def paths(self, which: FrameId) -> list[Path]:
        return [*self._view_paths(which, self.views - 1), self.people_path(which)]  # written last

    def write(self, simulator: Simulator, which: FrameId) -> None:
        frame = simulator.frame(which)
        for index in range(self.views):
            view, (image, mask, keypoints, heads) = (
                simulator.view(frame, index),
                self._view_paths(which, index),
            )
            write_jpeg(image, view.image, view.jpeg_quality)
            _write_mask(mask, view.mask, np.ones(len(view.occlusion), bool))
            _write_json(keypoints, labels.keypoint_labels(view))
            _write_json(heads, labels.synmvcrowd_labels(frame, view))
        _write_json(self.people_path(which), labels.frame_labels(frame))

    def finish(self) -> None:
        """The folders are the splits, so there are no lists to write."""


def writer_for(recipe: Recipe, root: Path) -> AnthroposWriter | SynMVCrowdWriter:
    return (SynMVCrowdWriter if recipe.rig else AnthroposWriter)(recipe, root)
