"""UCF_CC_50 (Idrees et al., CVPR 2013) and UCF-QNRF (Idrees et al., ECCV 2018)."""

from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import mat_points
from crowdtool.errors import InputError
from crowdtool.registry import DATASETS


class _UCF(HeadDataset):
    def read_heads(self, image: Path) -> np.ndarray:
        path = image.with_name(f"{image.stem}_ann.mat")
        return mat_points(path, lambda mat: mat["annPoints"], "annPoints")

    def images_in(self, folder: Path) -> dict[int, Path]:
        images = self.numbered(folder, [".jpg"])
        labelled = {path.name.removesuffix("_ann.mat") for path in folder.glob("[!.]*_ann.mat")}
        if lost := labelled - {image.stem for image in images.values()}:
            raise self.missing(folder / f"{min(lost)}.jpg")
        return images


@DATASETS.register_module()
class QNRF(_UCF):
    """`data_root` holds `Train` and `Test`."""

    title = "UCF-QNRF"
    how_to_get = "Download UCF-QNRF (https://www.crcv.ucf.edu/data/ucf-qnrf)."

    def list_frames(self) -> list[Path]:
        folder = self.find(self.root, "Test" if self.split == "test" else "Train")
        images = list(self.images_in(folder).values())
        return images if self.split == "test" else self.every_tenth(images)


@DATASETS.register_module()
class UCFCC50(_UCF):
    """Image k is tested in fold (k - 1) mod 5, so fold 0 tests 1, 6, ..., 46."""

    how_to_get = "Download UCF_CC_50 (https://www.crcv.ucf.edu/data/ucf-cc-50)."

    def __init__(self, fold: int = 0, **options: Any) -> None:
        if fold not in range(5):
            raise InputError(f"fold is {fold}: UCF_CC_50 has the folds 0 to 4.")
        self.fold, self.title = fold, f"UCF_CC_50, fold {fold}"
        super().__init__(**options)

    def list_frames(self) -> list[Path]:
        images, testing = self.images_in(self.root).items(), self.split == "test"
        own = [path for k, path in images if ((k - 1) % 5 == self.fold) == testing]
        return own if testing else self.every_tenth(own)
