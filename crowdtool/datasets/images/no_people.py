"""Photographs of anything but people, which teach a model what is not a head."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class NoPeople(HeadDataset):
    """`data_root` holds `train`, of which every tenth image validates, and `val`, which tests."""

    title = "Photographs without people"
    label_rule = "No image shows anyone."
    how_to_get = "Put photographs without people into its folders `train` and `val`."

    def list_frames(self) -> list[Path]:
        folder = self.find(self.root, "val" if self.split == "test" else "train")
        images = sorted(p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES)
        return images if self.split == "test" else self.every_tenth(images)

    def read_heads(self, image: Path) -> np.ndarray:
        return np.zeros((0, 2))
