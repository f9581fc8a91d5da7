"""Simulated datasets with no files: each frame is rendered when it is asked for."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crowdtool.datasets.images.anthropos import AnthroposV
from crowdtool.datasets.rigs.synmvcrowd import SynMVCrowd
from crowdtool.datasets.simulated import simulated_by
from crowdtool.errors import InputError
from crowdtool.registry import DATASETS
from crowdtool.simulation.recipe import preset as find_preset


class _Renderer:
    """Gives a reader, under the same paths, what `crowdtool simulate` would have written.

    Args:
        preset, seed: as for that command.
        changes: to the preset's recipe, such as dict(scenes=(100_000, 20, 20)).
    """

    split: str
    most_for_means = 20

    def __init__(
        self, preset: str, seed: int = 0, changes: dict[str, Any] | None = None, **options: Any
    ) -> None:
        self.recipe, self.seed = find_preset(preset, **changes or {}), seed
        if (self.recipe.rig is None) == isinstance(self, SynMVCrowd):
            raise InputError(
                f"Presets with a rig need RenderedRigs, and others RenderedImages: '{preset}' does "
                "not fit."
            )
        super().__init__(**options | {"data_root": "."})

    def _ids(self) -> list[Any]:
        from crowdtool.simulation.simulator import frame_ids  # loads the renderer

        self.provenance = simulated_by(self.seed)
        return [which for which in frame_ids(self.recipe) if which.split == self.split]

    def _render(self, which: Any, view: int) -> tuple[Any, Any]:
        return _view(self.recipe, self.seed, which, view)

    def _decoded(self, which: Any, index: int) -> np.ndarray:
        view, file = self._render(which, index)[1], io.BytesIO()
        Image.fromarray(view.image).save(file, "JPEG", quality=view.jpeg_quality)
        return np.array(Image.open(file))


# Caches live outside the datasets, which must pickle for their workers.
@lru_cache(maxsize=3)
def _simulator(recipe: Any, seed: int) -> Any:
    from crowdtool.simulation.simulator import Simulator

    return Simulator(recipe, seed)


@lru_cache(maxsize=1)
def _frame(recipe: Any, seed: int, which: Any) -> Any:
    return _simulator(recipe, seed).frame(which)


@lru_cache(maxsize=1)
def _view(recipe: Any, seed: int, which: Any, index: int) -> tuple[Any, Any]:
    frame = _frame(recipe, seed, which)
    return frame, _simulator(recipe, seed).view(frame, index)


@DATASETS.register_module()
class RenderedImages(_Renderer, AnthroposV):
    """Simulated single images that are rendered on demand, and never stored."""

    def list_frames(self) -> list[Path]:
        from crowdtool.simulation.writers import AnthroposWriter

        writer = AnthroposWriter(self.recipe, self.root)
        self.which = {writer.image_path(which): which for which in self._ids()}
        return list(self.which)

    def open_image(self, path: Path) -> np.ndarray:
        return self._decoded(self.which[path], 0)

    def open_labels(self, image: Path) -> Any:
        from crowdtool.simulation.labels import anthropos_labels

        return anthropos_labels(*self._render(self.which[image], 0))


@DATASETS.register_module()
class RenderedRigs(_Renderer, SynMVCrowd):
    """Simulated rigs that are rendered on demand, and never stored."""

    def list_frames(self) -> list[Path]:
        from crowdtool.simulation.writers import SynMVCrowdWriter

        self.writer = SynMVCrowdWriter(self.recipe, self.root)
        self.which = {self.writer.folder(which): which for which in self._ids()}
        return list(self.which)

    def list_views(self, frame: Path) -> list[int]:
        return list(range(self.writer.views))

    def open_image(self, path: Path) -> np.ndarray:
        return self._decoded(self.which[path.parents[1]], int(path.stem))

    def open_labels(self, frame: Path, view: int) -> Any:
        from crowdtool.simulation.labels import synmvcrowd_labels

        return synmvcrowd_labels(*self._render(self.which[frame], view))
