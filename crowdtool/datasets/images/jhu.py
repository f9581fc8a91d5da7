"""JHU-Crowd++ (Sindagi et al., TPAMI 2020)."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import head_radii, label_array, list_lines
from crowdtool.io.files import reading
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class JHU(HeadDataset):
    """`data_root` holds `train`, `val` and `test`."""

    title, size_bins = "JHU-Crowd++", (0, 51, 501)
    how_to_get = "Download JHU-Crowd++ (http://www.crowd-counting.com)."

    def list_frames(self) -> list[Path]:
        self.folder = self.find(self.root, self.split)
        lines = list_lines(self.find(self.folder, "image_labels.txt"), r"(\d+)\W", "0001,161,...")
        return [self.folder / "images" / f"{int(line[1]):04d}.jpg" for line in lines]

    def read_heads(self, image: Path) -> np.ndarray:
        return self._rows(image)[:, :2]

    def read_head_radii(self, image: Path) -> np.ndarray:
        centre, sides = np.hsplit(self._rows(image)[:, :4], 2)
        return head_radii(np.stack([centre - sides / 2, centre + sides / 2], 1))

    def _rows(self, image: Path) -> np.ndarray:
        path, six = (
            self.folder / "gt" / f"{image.stem}.txt",
            r"[\s,;]+".join([r"(-?\d+)"] * 6) + "$",
        )
        rows = [line.groups() for line in list_lines(path, six, "x y w h occlusion blur")]
        with reading(path, "label file"):
            return label_array(rows, (-1, 6), "heads")
