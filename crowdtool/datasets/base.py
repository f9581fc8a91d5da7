"""What every single-image reader shares: sizing, caching and augmentation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log
from torch.utils.data import Dataset
from tqdm import tqdm

from crowdtool.datasets.sampler import Draw
from crowdtool.datasets.transforms.geometric import resize
from crowdtool.errors import InputError, check_choice
from crowdtool.images import read_image
from crowdtool.registry import TRANSFORMS
from crowdtool.structures import CrowdSample, People

MAX_PEOPLE = 1_000_000
FRAMES_FOR_MEANS = 5000


class ImageDataset(Dataset[CrowdSample], ABC):
    """A reader lists its image files and parses one frame's labels; the rest is done here.

    Args:
        data_root: the dataset's folder.
        split: "train", "val" or "test".
        pipeline: configs of the transforms.
        enlarge: every image is scaled by this, then shrunk if its long side is over `max_side`.
        cache_mb: decoded frames are kept in memory up to this size, in each worker.
    """

    label_rule: str  # printed in reports
    how_to_get: str  # what to do when the folder is missing
    has_volume = False

    def __init__(
        self,
        data_root: str | Path,
        split: str,
        pipeline: Sequence[dict[str, Any]] = (),
        enlarge: float = 1.0,
        max_side: int | None = None,
        cache_mb: int = 0,
    ) -> None:
        self.root = Path(data_root).expanduser()
        self.split = check_choice("split", split, ("train", "val", "test"))
        self.transforms = [TRANSFORMS.build(transform) for transform in pipeline]
        self.enlarge, self.max_side = enlarge, max_side
        self._cache: dict[int, CrowdSample] = {}
        self._cache_free_bytes = cache_mb * 2**20
        if not self.root.is_dir():
            raise self.missing(self.root)
        self.images = self.list_images()
        if not self.images:
            raise InputError(f"{self.root}: the {split} split has no frames. {self.how_to_get}")

    @abstractmethod
    def list_images(self) -> list[Path]:
        """This split's images, in a fixed order."""

    @abstractmethod
    def read_labels(self, image: Path) -> tuple[People, int]:
        """The people of a frame, and how many the dataset says that there are."""

    def missing(self, path: Path) -> InputError:
        return InputError(
            f"{path} does not exist. {self.how_to_get} Then pass --cfg-options data_root=FOLDER."
        )

    @property
    def metainfo(self) -> dict[str, Any]:
        """The protocol, as reports print it."""
        return {
            "dataset": type(self).__name__,
            "simulated": False,
            "split": self.split,
            "frames": len(self),
            "label_rule": self.label_rule,
            "enlarge": self.enlarge,
            "max_side": self.max_side,
        }

    def mean_volumes(self) -> dict[str, float]:
        """Litres per person and per visible head, for the count x mean baselines."""
        if not self.has_volume:
            return {}
        images = self.images[:: -(-len(self) // FRAMES_FOR_MEANS)]
        totals = np.zeros(3)
        for image in tqdm(images, "Reading labels", delay=2):
            people, human_num = self.read_labels(image)
            totals += (people.volume_l or 0.0, human_num, people.count)
        litres, persons, heads = totals.tolist()
        divisors = {"litres_per_person": persons, "litres_per_head": heads}
        return {name: litres / divisor for name, divisor in divisors.items() if divisor}

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, key: int | Draw) -> CrowdSample:
        frame, seed = key if isinstance(key, Draw) else (key, np.random.randint(2**31))
        sample = self._cache.get(frame)
        if sample is None:
            sample = self._load(self.images[frame])
            if sample.image.nbytes <= self._cache_free_bytes:
                self._cache[frame] = sample
                self._cache_free_bytes -= sample.image.nbytes
        rng = np.random.default_rng(seed)
        for transform in self.transforms:
            sample = transform(sample, rng)
        return sample

    def _load(self, path: Path) -> CrowdSample:
        image = read_image(path)
        people, human_num = self.read_labels(path)
        source = path.relative_to(self.root).as_posix()
        sample = CrowdSample(image, source, _pull_inside(people, image, source), human_num)
        factor = min(self.enlarge, (self.max_side or np.inf) / max(sample.size))
        return sample if factor == 1 else resize(sample, factor)


def _pull_inside(people: People, image: np.ndarray, source: str) -> People:
    """Labelled totals are the truth, so a point just off the image moves onto its border."""
    size = np.array(image.shape[1::-1])
    beyond = ((people.head_px < 0) | (people.head_px > size)).any(1) & people.head_visible
    if beyond.any():
        print_log(f"{source}: {beyond.sum()} heads lie outside the image; counted.", "current")
    keypoints = None if people.keypoints_px is None else people.keypoints_px.clip(0, size - 0.01)
    return replace(people, head_px=people.head_px.clip(0, size - 0.01), keypoints_px=keypoints)


def label_array(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """`values` as finite floats of `shape`, in which -1 is any length. Call inside `reading`."""
    array = np.asarray(values, dtype=np.float64)
    if array.size == 0 and shape[0] <= 0:
        return array.reshape(0, *(abs(length) for length in shape[1:]))
    if array.ndim != len(shape) or any(n not in (-1, got) for n, got in zip(shape, array.shape)):
        wanted = " x ".join("N" if length < 0 else str(length) for length in shape)
        raise ValueError(f"'{name}' should be {wanted} numbers, but has shape {array.shape}")
    if len(array) > MAX_PEOPLE:
        raise ValueError(f"'{name}' is over the limit of {MAX_PEOPLE:,} people")
    if not np.isfinite(array).all():
        raise ValueError(f"'{name}' holds a value that is not a finite number")
    return array
