"""What every single-image reader shares."""

import sys
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import print_log
from torch.utils.data import DataLoader
from tqdm import tqdm

from crowdtool.datasets.base import CrowdDataset
from crowdtool.datasets.labels import in_mask
from crowdtool.errors import InputError
from crowdtool.geometry import Camera
from crowdtool.io.images import read_image
from crowdtool.structures import CrowdSample, People


class ImageDataset(CrowdDataset):
    """The base of readers of single images.

    A reader's frames are its image files, and it parses one frame's labels.

    Args:
        preload: fill the cache at once, on every core, so that forked workers share one copy.
        region: a picture that is white where people count, for a fixed camera, or True for the
            dataset's own. Outside it the image is black, and nothing is labelled or scored.
    """

    has_volume = False

    def __init__(
        self,
        data_root: str | Path,
        preload: bool = False,
        region: str | Path | bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data_root, **options)
        self.region = self._read_region(region) if region else None
        if self.region is not None:
            self.label_rule = self.rule_with_region(int(self.region.sum()))
        if preload:
            self._preload()

    def own_region(self) -> np.ndarray:
        """(H, W) the mask that comes with the dataset."""
        raise InputError(f"{type(self).__name__} has no region mask. Give `region` a picture file.")

    def rule_with_region(self, pixels: int) -> str:
        return f"{self.label_rule} Only a region of {pixels:,} pixels is shown and scored."

    def _read_region(self, region: Any) -> np.ndarray:
        if self.has_volume:
            raise InputError("A region applies to heads only, and this dataset labels volumes.")
        if region is True:
            return self.own_region()
        grey = read_image(Path(str(region)).expanduser()).max(2)
        if not grey.any():
            raise InputError(f"{region} is all black. Make it white where people count.")
        return grey > grey.max() / 2  # also for a mask that is stored as 0 and 1

    def _preload(self) -> None:
        if not self._cache_free_bytes:
            raise InputError("preload fills the cache. Give the dataset a cache_mb too.")
        indices: Any = range(len(self))
        load: Any = self.load
        # Python's default, forkserver, would run the user's script again in every worker.
        start = "fork" if sys.platform == "linux" else None
        workers = torch.get_num_threads()
        loaded = DataLoader(
            indices, None, collate_fn=load, num_workers=workers, multiprocessing_context=start
        )
        for path, sample in zip(self.frames, tqdm(loaded, "Loading", delay=2)):
            if not self._keep(path, sample):
                break

    @abstractmethod
    def read_labels(self, image: Path) -> tuple[People, int]:
        """The people of a frame, and how many the dataset says that there are."""

    def read_camera(self, image: Path, size: tuple[int, int]) -> Camera | None:
        return None

    def read_head_radii(self, image: Path) -> np.ndarray | None:
        """See `CrowdSample.head_radii`. `labels.head_radii` makes them from boxes."""
        return None

    def mean_volumes(self) -> dict[str, float]:
        """Litres per person and per visible head, for the count x mean baselines."""
        if not self.has_volume:
            return {}
        images = self.frames_for_means()
        totals = np.zeros(3)
        for image in tqdm(images, "Reading labels", delay=2):
            kept = self._cache.get(image)
            people, human_num = (
                (kept.labels, kept.human_num or 0) if kept else self.read_labels(image)
            )
            totals += (people.volume_l or 0.0, human_num, people.count)
        litres, persons, heads = totals.tolist()
        divisors = {"litres_per_person": persons, "litres_per_head": heads}
        return {name: litres / divisor for name, divisor in divisors.items() if divisor}

    def load(self, index: int, rng: np.random.Generator | None = None) -> CrowdSample:
        def read() -> CrowdSample:
            image, (people, human_num) = self.open_image(path), self.read_labels(path)
            source = path.relative_to(self.root).as_posix()
            people = _pull_inside(people, image, source)
            camera = self.read_camera(path, (image.shape[0], image.shape[1]))
            radii = None if self.split == "train" else self.read_head_radii(path)
            sample = CrowdSample(image, source, people, human_num, camera=camera, head_radii=radii)
            return sample if self.region is None else _masked(sample, self.region)

        path = self.frames[index]
        return self.sized(path, read)


class HeadDataset(ImageDataset):
    """For datasets that label only heads.

    Args:
        offset_px: added to every point. Published results add none; -0.5 reads the
            coordinates as MATLAB's 1-based pixel centres.
    """

    label_rule = "The count is every annotated head."

    def __init__(self, offset_px: float = 0.0, **options: Any) -> None:
        self.offset_px = offset_px
        super().__init__(**options)

    @abstractmethod
    def read_heads(self, image: Path) -> np.ndarray:
        """(N, 2) x, y."""

    def read_labels(self, image: Path) -> tuple[People, int]:
        heads = self.read_heads(image)
        return People.of_heads(heads + self.offset_px), len(heads)


def _masked(sample: CrowdSample, region: np.ndarray) -> CrowdSample:
    if region.shape != sample.size:
        raise InputError(
            f"{sample.source} is {sample.size[1]} x {sample.size[0]}, but the region's mask is "
            f"{region.shape[1]} x {region.shape[0]}. Give a mask of the images' size."
        )
    people, radii = sample.labels[in_mask(sample.labels.head_px, region)], sample.head_radii
    return replace(
        sample,
        image=sample.image * region[..., None],
        people=people,
        human_num=len(people),
        region=region,
        head_radii=None if radii is None else radii[in_mask(radii[:, :2], region)],
    )


def _pull_inside(people: People, image: np.ndarray, source: str) -> People:
    """Labelled totals are the truth, so a point just off the image moves onto its border."""
    size = np.array(image.shape[1::-1])
    beyond = ((people.head_px < 0) | (people.head_px > size)).any(1) & people.head_visible
    if beyond.any():
        print_log(f"{source}: {beyond.sum()} heads lie outside the image; counted.", "current")
    keypoints = None if people.keypoints_px is None else people.keypoints_px.clip(0, size - 0.01)
    return replace(people, head_px=people.head_px.clip(0, size - 0.01), keypoints_px=keypoints)
