"""NWPU-Crowd (Wang et al., TPAMI 2020), and the copy of its layout that STEERER converts to."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import head_radii, label_array, list_lines, short_lived
from crowdtool.io.files import read_json, reading
from crowdtool.io.number_lines import read_number_lines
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
    def _entry(self, image: Path, name: str, width: int) -> np.ndarray | None:
        labels = read_json(path := self.root / "jsons" / f"{image.stem}.json", "label file")
        with reading(path, "label file"):
            if name != "points" and name not in labels:
                return None
            return label_array(labels[name], (-1, width), name)

    def read_heads(self, image: Path) -> Any:
        return self._entry(image, "points", 2)

    @cached_property
    def _official_radii(self) -> dict[int, np.ndarray]:
        found = {}
        paths = (self.root / f"{split}_gt_loc.txt" for split in ("val", "test"))
        for path in filter(Path.is_file, paths):
            for where, values in read_number_lines(path):
                with reading(where, "line of heads"):  # the stated count is wrong in two of SHHA's
                    found[int(values[0])] = values[2:].reshape(-1, 5)
        return found

    def read_head_radii(self, image: Path) -> np.ndarray | None:
        if (official := self._official_radii.get(int(image.stem))) is not None:
            return official
        boxes = self._entry(image, "boxes", 4)
        if boxes is None or (not len(boxes) and len(self.read_heads(image))):
            return None
        return head_radii(boxes.reshape(-1, 2, 2))


@DATASETS.register_module()
class NWPU(SteererProcessed):
    """The test labels are withheld, so "test" is the official validation list.

    Args:
        official_test: "test" is `test.txt` instead. It has no labels, and serves for a submission.
    """

    title = "NWPU-Crowd"
    label_rule = "The count is every annotated head. The official validation list is the test."
    how_to_get = "Download NWPU-Crowd (https://gjy3035.github.io/NWPU-Crowd-Sample-Code)."

    def __init__(self, official_test: bool = False, **options: Any) -> None:
        self.withheld = official_test and options.get("split") == "test"
        super().__init__(**options | ({"unlabelled": True} if self.withheld else {}))

    def list_frames(self) -> list[Path]:
        if self.split == "test":
            return self.listed("test.txt" if self.withheld else "val.txt")
        return self.every_tenth(self.listed("train.txt"))

    def _entry(self, image: Path, name: str, width: int) -> np.ndarray | None:
        # The placeholder never leaves the dataset, which strips unlabelled samples.
        return np.zeros((0, width)) if self.withheld else super()._entry(image, name, width)
