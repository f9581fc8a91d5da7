"""What every reader shares: splits, sizing, caching and augmentation."""

import base64
import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from crowdtool.datasets.paths import PackedPaths
from crowdtool.datasets.sampler import Draw
from crowdtool.datasets.transforms import build_transform
from crowdtool.errors import InputError, check_choice
from crowdtool.io.files import numbered
from crowdtool.io.images import read_image
from crowdtool.structures import CrowdSample


def _key(*facts: Any) -> str:
    digest = hashlib.blake2b(ascii(facts).encode(), digest_size=6).digest()
    return base64.b64encode(digest).decode()


class CrowdDataset(Dataset[Any], ABC):
    """What all datasets share: splits, resizing, caching and the pipeline.

    Readers derive from `ImageDataset` or `RigDataset`.

    Args:
        data_root: the dataset's folder.
        split: "train", "val" or "test".
        pipeline: configs of the transforms.
        enlarge: every image is scaled by this, then shrunk if its long side is over `max_side`.
        short_side: (least, most): before that limit, its short side is brought within these.
        cache_mb: decoded frames are kept in memory up to this size, in each worker.
        share: use only this fraction of the frames, evenly spaced.
        hold_out: where validation frames are taken from the training frames, leave them out of
            "train". With False, "train" is the whole official training set.
        target_domain, unlabelled: mark the samples, and hide their labels, for adaptation.
    """

    label_rule: str  # printed in reports
    title = ""  # in reports, if not the class's name
    size_bins: Sequence[int] = (0, 1, 25, 50, 100, 200, 500, 1000, 5000)  # people, half-open
    how_to_get: str  # what to do when the folder is missing
    simulated = False  # whether its images are rendered
    most_for_means = 1000  # frames

    def __init__(
        self,
        data_root: str | Path,
        split: str,
        pipeline: Sequence[dict[str, Any]] = (),
        enlarge: float = 1.0,
        max_side: int | None = None,
        short_side: Sequence[int] | None = None,
        cache_mb: int = 0,
        share: float = 1.0,
        target_domain: bool = False,
        unlabelled: bool = False,
        hold_out: bool = True,
    ) -> None:
        self.root = Path(data_root).expanduser()
        self.split = check_choice("split", split, ("train", "val", "test"))
        self.whole_training = split == "train" and not hold_out
        self.transforms = [build_transform(transform) for transform in pipeline]
        self.enlarge, self.max_side, self.short_side = enlarge, max_side, short_side
        self._cache: dict[Path, CrowdSample] = {}
        self._cache_free_bytes = cache_mb * 2**20
        if not self.root.is_dir():
            raise self.missing(self.root)
        self.frames = self.list_frames()
        if not len(self.frames):
            raise InputError(f"{self.root}: the {split} split has no frames. {self.how_to_get}")
        if not 0 < share <= 1:
            raise InputError(f"share is {share}: give a fraction above 0 and up to 1.")
        if share < 1:
            kept = max(round(share * len(self.frames)), 1)
            self.frames = [self.frames[i * len(self.frames) // kept] for i in range(kept)]
        if isinstance(self.frames, list) and isinstance(self.frames[0], Path):
            self.frames = PackedPaths(self.frames)
        self.target_domain, self.unlabelled = target_domain, unlabelled

    @abstractmethod
    def list_frames(self) -> Sequence[Any]:
        """This split's frames, in a fixed order."""

    @abstractmethod
    def load(self, index: int, rng: np.random.Generator | None) -> Any:
        """A sample before augmentation. `rng` is given in training only."""

    def open_image(self, path: Path) -> np.ndarray:
        return read_image(path)

    def numbered(self, folder: Path, suffixes: Sequence[str]) -> dict[int, Path]:
        if not folder.is_dir():
            raise self.missing(folder)
        return numbered(folder, suffixes)

    def takes(self, split: str) -> bool:
        """Whether a frame that the reader assigns to `split` is one of this dataset's."""
        return split == self.split or (split == "val" and self.whole_training)

    def held_out(self, training: Sequence[Any]) -> list[Any]:
        """Where a release has no validation split, the last tenth of its training frames is one."""
        cut = len(training) - -(-len(training) // 10)
        return [x for n, x in enumerate(training) if self.takes("train" if n < cut else "val")]

    def every_tenth(self, training: Sequence[Any]) -> list[Any]:
        """Where unrelated images have no validation split, every tenth of them is one."""
        return [x for n, x in enumerate(training, 1) if self.takes("train" if n % 10 else "val")]

    def find(self, parent: Path, name: str, pattern: str | None = None) -> Path:
        """The entry with that name in any letter case, or whose name matches `pattern`."""
        for child in sorted(parent.iterdir()):
            if re.fullmatch(pattern or re.escape(name), child.name, re.IGNORECASE):
                return child
        raise self.missing(parent / name)

    def missing(self, path: Path) -> InputError:
        return InputError(
            f"{path} does not exist. {self.how_to_get} Then pass --cfg-options data_root=FOLDER."
        )

    @property
    def metainfo(self) -> dict[str, Any]:
        """The protocol, as reports print it."""
        return {
            "dataset": self.title or type(self).__name__,
            "simulated": self.simulated,
            "split": self.split,
            "labelled": not self.unlabelled,
            "frames": len(self),
            "label_rule": self.label_rule,
            "size_bins": list(self.size_bins),
            "enlarge": self.enlarge,
            "max_side": self.max_side,
            "short_side": self.short_side and list(self.short_side),
        }

    def frame_keys(self) -> list[str]:
        """A short name for each frame, by which a test knows those that a run has used.

        It follows from a file's size and its path below `data_root`. Frames that are not files
        are known only by their split.
        """
        if not (isinstance(self.frames[0], Path) and self.frames[0].is_file()):
            return [_key(self.metainfo["dataset"], self.split)] * len(self.frames)
        return [
            _key(
                Path(os.path.relpath(path, self.root)).parts, path.exists() and path.stat().st_size
            )
            for path in self.frames
        ]

    def frames_for_means(self) -> Sequence[Any]:
        return self.frames[:: -(-len(self.frames) // self.most_for_means)]

    def mean_volumes(self) -> dict[str, float]:
        """For the count x mean baselines; empty where they do not apply."""
        return {}

    def sized(self, image: Path, read: Callable[[], CrowdSample]) -> CrowdSample:
        """What `read` returns for an image, at this dataset's size, from the cache if it can."""
        sample = self._cache.get(image)
        if sample is None:
            sample = read()
            low, high = np.divide(self.short_side or (0, np.inf), min(sample.size))
            factor = min(max(self.enlarge, low), high, (self.max_side or np.inf) / max(sample.size))
            sample = sample.resized(float(factor))
            self._keep(image, sample)
        return sample

    def _keep(self, image: Path, sample: CrowdSample) -> bool:
        if fits := sample.image.nbytes <= self._cache_free_bytes:
            self._cache[image] = sample
            self._cache_free_bytes -= sample.image.nbytes
        return fits

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: int | Draw) -> Any:
        index, seed = key if isinstance(key, Draw) else (key, np.random.randint(2**31))
        rng = np.random.default_rng(seed)
        sample = self.load(index, rng if isinstance(key, Draw) else None)
        for transform in self.transforms:
            sample = transform(sample, rng)
        sample = replace(sample, target_domain=self.target_domain)
        return sample.without_labels() if self.unlabelled else sample
