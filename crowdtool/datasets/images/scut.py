"""SCUT-HEAD (Peng et al., 2018): classrooms and web photographs, with a box on every head."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import head_radii, label_array
from crowdtool.errors import check_choice
from crowdtool.io.files import reading
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class SCUTHead(HeadDataset):
    """`data_root` holds `JPEGImages` and `Annotations`. All its images are the test split."""

    title = "SCUT-HEAD"
    how_to_get = "Download SCUT-HEAD (https://github.com/HCIILAB/SCUT-HEAD-Dataset-Release)."

    def list_frames(self) -> list[Path]:
        check_choice("split of SCUT-HEAD", self.split, ["test"])
        return sorted(self.find(self.root, "JPEGImages").glob("*.jpg"))

    def read_heads(self, image: Path) -> np.ndarray:
        return self._boxes(image).mean(1)

    def read_head_radii(self, image: Path) -> np.ndarray:
        return head_radii(self._boxes(image))

    def _boxes(self, image: Path) -> np.ndarray:
        with reading(path := self.root / "Annotations" / f"{image.stem}.xml", "label file"):
            boxes = [
                [box.findtext(side) for side in ("xmin", "ymin", "xmax", "ymax")]
                for box in ElementTree.parse(path).iter("bndbox")
            ]
            return label_array(boxes, (-1, 4), "bndbox").reshape(-1, 2, 2)
