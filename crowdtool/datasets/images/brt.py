"""Beijing-BRT (Ding et al., ICASSP 2018): bus stations, seen from above."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import mat_points
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class BeijingBRT(HeadDataset):
    """`data_root` holds `train`, with `frame` and `ground_truth`.

    All three splits come from that folder. Of every ten images in order, two are set aside as the
    test split and one validates.
    """

    title = "Beijing-BRT"
    how_to_get = "Download Beijing-BRT (https://github.com/XMU-smartdsp/Beijing-BRT-dataset)."

    def list_frames(self) -> list[Path]:
        folder = self.find(self.find(self.root, "train"), "frame")
        splits = {2: "test", 3: "test", 7: "val"}
        images = enumerate(sorted(folder.glob("*.jpg")))
        return [path for n, path in images if self.takes(splits.get(n % 10, "train"))]

    def read_heads(self, image: Path) -> np.ndarray:
        path = image.parents[1] / "ground_truth" / f"{image.stem}.mat"
        return mat_points(path, lambda mat: mat["loc"], "loc")
