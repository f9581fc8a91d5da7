"""ShanghaiTech (Zhang et al., CVPR 2016), as distributed."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.labels import label_array
from crowdtool.errors import check_choice
from crowdtool.files import reading
from crowdtool.registry import DATASETS
from crowdtool.structures import People


@DATASETS.register_module()
class ShanghaiTech(ImageDataset):
    """`data_root` holds `part_A` and `part_B`, with or without `_final`, or is one of them.

    Args:
        val_every: the release has no validation split, so every `val_every`th training image
            makes one and leaves "train".
        offset_px: added to every point. Published results add none; -0.5 reads the
            coordinates as MATLAB's 1-based pixel centres.
    """

    label_rule = "The count is every annotated head."
    how_to_get = "Download ShanghaiTech (https://github.com/desenzhou/ShanghaiTechDataset)."

    def __init__(
        self, part: str, val_every: int = 10, offset_px: float = 0.0, **options: Any
    ) -> None:
        self.part = check_choice("part", part.upper(), ("A", "B"))
        self.val_every, self.offset_px = val_every, offset_px
        super().__init__(**options)

    @property
    def metainfo(self) -> dict[str, Any]:
        return super().metainfo | {"dataset": f"ShanghaiTech Part {self.part}"}

    def _folder(self, parent: Path, pattern: str, usual_name: str) -> Path:
        for child in sorted(parent.iterdir()):
            if child.is_dir() and re.fullmatch(pattern, child.name, re.IGNORECASE):
                return child
        raise self.missing(parent / usual_name)

    def list_frames(self) -> list[Path]:
        part, pattern = self.root, f"part_{self.part}(_final)?"
        if not re.fullmatch(pattern, part.resolve().name, re.IGNORECASE):
            part = self._folder(part, pattern, f"part_{self.part}_final")
        name = "test_data" if self.split == "test" else "train_data"
        folder = self._folder(part, name, name)
        self.labels = self._folder(folder, "ground[-_]truth", "ground_truth")
        pictures = self._folder(folder, "images", "images")
        images = _numbered(pictures, r"IMG_(\d+)\.jpg")
        self.label_files = _numbered(self.labels, r"GT_IMG_(\d+)\.mat")
        if lost := self.label_files.keys() - images.keys():
            raise self.missing(pictures / f"IMG_{min(lost)}.jpg")
        return [
            path
            for number, path in sorted(images.items())
            if self.split == "test" or (number % self.val_every == 0) == (self.split == "val")
        ]

    def read_labels(self, image: Path) -> tuple[People, int]:
        number = int(image.stem[4:])
        path = self.label_files.get(number, self.labels / f"GT_IMG_{number}.mat")
        with reading(path, "label file"), path.open("rb") as file:
            heads = label_array(loadmat(file)["image_info"][0, 0][0, 0][0], (-1, 2), "location")
        return People(heads + self.offset_px, np.ones(len(heads), bool)), len(heads)


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    matches = ((re.fullmatch(pattern, path.name, re.IGNORECASE), path) for path in folder.iterdir())
    return {int(match[1]): path for match, path in matches if match}
