"""What every multi-view reader shares: drawing views and joining their people."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mmengine.logging import print_log
from tqdm import tqdm

from crowdtool.datasets.base import CrowdDataset
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.structures import CrowdSample, GroundPeople, People, RigSample


class ViewLabels(NamedTuple):
    """One camera at one instant. Pixels are those of `camera.size`, whatever the image's size."""

    image: Path
    camera: Camera
    ground: Grid
    ids: np.ndarray  # (N,) the same in every view of the frame
    people: GroundPeople  # those who are part of the truth whenever this view is
    head_px: np.ndarray | None  # (M, 2), or None without labels in the image
    box_px: np.ndarray | None = None  # (M, 2, 2) of the same people


class RigDataset(CrowdDataset):
    """The base of readers of several calibrated views.

    A reader lists its frames and their views, and parses one view's labels.

    Args:
        views: how many to draw for a sample, or (fewest, most). None takes all, in order.
        draws: samples per frame outside training, each with its own fixed choice of views.
        pitch_deg: (from, to): use only cameras pitched within it, repeated if there are too few.
            Frames that have none are left out.
        cell_m: the side of a ground cell.
    """

    skips_unreadable_images = False
    mirrored = False  # whether the dataset's own y runs against ours

    def __init__(
        self,
        views: int | Sequence[int] | None = None,
        draws: int = 1,
        pitch_deg: Sequence[float] | None = None,
        cell_m: float = 0.1,
        **options: Any,
    ) -> None:
        if draws < 1 or cell_m <= 0 or (views is not None and np.min(views) < 1):
            raise InputError("views and draws must be at least 1, and cell_m above 0.")
        self.views, self.draws, self.pitch_deg, self.cell_m = views, draws, pitch_deg, cell_m
        super().__init__(**options)
        if pitch_deg is not None:
            self.frames = [
                frame
                for frame in tqdm(self.frames, "Finding views", delay=2)
                if self._has_pitch(frame)
            ]
            if not self.frames:
                raise InputError(f"{self.root}: no camera has a pitch within {pitch_deg} degrees.")

    @abstractmethod
    def list_views(self, frame: Any) -> Sequence[Any]:
        """In a fixed order."""

    @abstractmethod
    def read_view(self, frame: Any, view: Any) -> ViewLabels:
        """Without opening the image."""

    @property
    def metainfo(self) -> dict[str, Any]:
        views = "all views" if self.views is None else f"{self.views} seeded views"
        pitch = "" if self.pitch_deg is None else f" pitched within {self.pitch_deg} degrees"
        rule = f"{views}{pitch}; samples per frame: {self.draws}; {self.cell_m:g} m cells."
        return super().metainfo | {"frames": len(self.frames), "views": rule, "cell_m": self.cell_m}

    def mean_volumes(self) -> dict[str, float]:
        found = [np.zeros(0)]
        for frame in self.frames_for_means() if self.simulated else ():
            litres = self.read_view(frame, self.list_views(frame)[0]).people.body_volume_l
            if litres is None:
                return {}
            found.append(litres)
        everyone = np.concatenate(found)
        return (
            dict.fromkeys(("litres_per_person", "litres_per_head"), float(everyone.mean()))
            if len(everyone)
            else {}
        )

    def __len__(self) -> int:
        return len(self.frames) * self.draws

    def _in_pitch(self, labels: ViewLabels) -> bool:
        low, high = self.pitch_deg or (-np.inf, np.inf)
        return low <= labels.camera.pitch_deg < high or labels.camera.pitch_deg == high == 0

    def _has_pitch(self, frame: Any) -> bool:
        return any(self._in_pitch(self.read_view(frame, view)) for view in self.list_views(frame))

    def load(self, index: int, rng: np.random.Generator | None) -> RigSample:
        frame, rng = self.frames[index // self.draws], rng or np.random.default_rng(index)
        names = list(self.list_views(frame))
        wanted = len(names)
        if self.views is not None:
            # Shuffled first, so that a draw of fewer views is a subset of one of more.
            names = [names[i] for i in rng.permutation(len(names))]
            wanted = int(rng.integers(np.min(self.views), np.max(self.views) + 1))
        chosen = []
        for labels in filter(self._in_pitch, (self.read_view(frame, name) for name in names)):
            try:
                chosen.append((labels, self.sized(labels.image, partial(self.read_image, labels))))
            except InputError as error:
                if not self.skips_unreadable_images:
                    raise
                print_log(f"{error} Another view takes its place.", "current", logging.WARNING)
            if len(chosen) == wanted:
                break
        if self.pitch_deg is not None and self.views is not None:
            chosen = list(islice(cycle(chosen), wanted))
        source = frame.relative_to(self.root).as_posix() if isinstance(frame, Path) else str(frame)
        if not chosen or (self.views is not None and len(chosen) < wanted):
            raise InputError(
                f"{self.root}: frame {source} has {len(chosen)} usable views, not {wanted}. "
                "Restore its images, or lower the dataset's `views`."
            )
        labelled, views = zip(*chosen)
        suffix = f" draw {index % self.draws}" if self.draws > 1 else ""
        return RigSample(list(views), labelled[0].ground, source + suffix, _union(labelled))

    def read_image(self, labels: ViewLabels) -> CrowdSample:
        image, camera = self.open_image(labels.image), labels.camera
        scale = np.divide(camera.for_image(image, labels.image).size, camera.size)[::-1]
        people = None
        if labels.head_px is not None:
            people = People.of_heads(labels.head_px, box_px=labels.box_px).within(camera.size)
        source = labels.image.relative_to(self.root).as_posix()
        sample = CrowdSample(image, source, people, camera=camera)
        return replace(sample.moved(image, scale, np.zeros(2)), scale=np.ones(2))


def _union(views: Sequence[ViewLabels]) -> GroundPeople:
    _, first = np.unique(np.concatenate([view.ids for view in views]), return_index=True)
    litres = [v.people.body_volume_l for v in views if v.people.body_volume_l is not None]
    positions_m = np.concatenate([view.people.position_m for view in views])
    return GroundPeople(positions_m, np.concatenate(litres) if len(litres) == len(views) else None)[
        first
    ]
