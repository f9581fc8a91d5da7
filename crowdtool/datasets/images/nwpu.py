"""NWPU-Crowd (Wang et al., TPAMI 2020), and the copy of its layout that STEERER converts to."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import label_array, list_lines, short_lived
from crowdtool.io.files import read_json, reading
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class SteererProcessed(HeadDataset):
    """`data_root` is one folder of `ProcessedData`, such as `SHHA`. Its images are resized."""

    how_to_get = "Download STEERER's ProcessedData (https://github.com/taohan10200/STEERER)."

    def listed(self, name: str) -> list[Path]:
        folders = [self.find(self.root, "images", "images.*"), *self.root.glob("images_part*")]
        images = {
            k: v for f in folders if f.is_dir() for k, v in self.numbered(f, [".jpg"]).items()
        }
        ids = (line[1] for line in list_lines(self.find(self.root, name), r"(\d+)\b", "0001"))
        return [images.get(int(id_), folders[0] / f"{id_}.jpg") for id_ in ids]

    def list_frames(self) -> list[Path]:
        self.title = self.title or f"STEERER's {self.root.resolve().name}"
        if self.split == "test" or (self.root / "val.txt").is_file():
            return self.listed(f"{self.split}.txt")
        return self.every_tenth(self.listed("train.txt"))

    @short_lived()
    def read_heads(self, image: Path) -> np.ndarray:
        labels = read_json(path := self.root / "jsons" / f"{image.stem}.json", "label file")
        with reading(path, "label file"):
            return label_array(labels["points"], (-1, 2), "points")


@DATASETS.register_module()
class NWPU(SteererProcessed):
    """The test labels are withheld, so "test" is the official validation list."""

    title = "NWPU-Crowd"
    label_rule = "The count is every annotated head. The official validation list is the test."
    how_to_get = "Download NWPU-Crowd (https://gjy3035.github.io/NWPU-Crowd-Sample-Code)."

    def list_frames(self) -> list[Path]:
        if self.split == "test":
            return self.listed("val.txt")
        return self.every_tenth(self.listed("train.txt"))
