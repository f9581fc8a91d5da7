"""ShanghaiTech (Zhang et al., CVPR 2016), as distributed."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import mat_points
from crowdtool.errors import check_choice
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class ShanghaiTech(HeadDataset):
    """`data_root` holds `part_A` and `part_B`, with or without `_final`, or is one of them.

    Args:
        val_every: the release has no validation split, so every `val_every`th training image
            makes one and leaves "train".
    """

    how_to_get = "Download ShanghaiTech (https://github.com/desenzhou/ShanghaiTechDataset)."

    def __init__(self, part: str, val_every: int = 10, **options: Any) -> None:
        self.part = check_choice("part", part.upper(), ("A", "B"))
        self.val_every, self.title = val_every, f"ShanghaiTech Part {self.part}"
        super().__init__(**options)

    def list_frames(self) -> list[Path]:
        part, pattern = self.root, f"part_{self.part}(_final)?"
        if not re.fullmatch(pattern, part.resolve().name, re.IGNORECASE):
            part = self.find(part, f"part_{self.part}_final", pattern)
        folder = self.find(part, "test_data" if self.split == "test" else "train_data")
        self.labels = self.find(folder, "ground_truth", "ground[-_]truth")
        pictures = self.find(folder, "images")
        images = _numbered(pictures, r"IMG_(\d+)\.jpg")
        self.label_files = _numbered(self.labels, r"GT_IMG_(\d+)\.mat")
        if lost := self.label_files.keys() - images.keys():
            raise self.missing(pictures / f"IMG_{min(lost)}.jpg")
        return [
            path
            for number, path in sorted(images.items())
            if self.split == "test" or self.takes("train" if number % self.val_every else "val")
        ]

    def read_heads(self, image: Path) -> np.ndarray:
        number = int(image.stem[4:])
        path = self.label_files.get(number, self.labels / f"GT_IMG_{number}.mat")
        return mat_points(path, lambda mat: mat["image_info"][0, 0][0, 0][0], "location")


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    matches = ((re.fullmatch(pattern, path.name, re.IGNORECASE), path) for path in folder.iterdir())
    return {int(match[1]): path for match, path in matches if match}
