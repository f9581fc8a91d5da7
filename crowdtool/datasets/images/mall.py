"""Mall (Chen et al., BMVC 2012): 2,000 frames of one camera."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import label_array
from crowdtool.io.files import reading
from crowdtool.registry import DATASETS

TRAINING_FRAMES = 800


@DATASETS.register_module()
class Mall(HeadDataset):
    """`data_root` is `mall_dataset`. With `region=True`, its region mask is applied."""

    label_rule = "The count is every annotated head. The region mask is not applied."
    how_to_get = (
        "Download Mall (https://personal.ie.cuhk.edu.hk/~ccloy/downloads_mall_dataset.html)."
    )

    def list_frames(self) -> list[Path]:
        with (
            reading(path := self.find(self.root, "mall_gt.mat"), "label file"),
            path.open("rb") as file,
        ):
            self.heads = [
                label_array(f[0, 0][0], (-1, 2), "loc") for f in loadmat(file)["frame"][0]
            ]
        frames = [self.root / f"frames/seq_{n + 1:06d}.jpg" for n in range(len(self.heads))]
        if self.split == "test":
            return frames[TRAINING_FRAMES:]
        return self.held_out(frames[:TRAINING_FRAMES])

    def own_region(self) -> np.ndarray:
        with (
            reading(path := self.find(self.root, "perspective_roi.mat"), "region mask"),
            path.open("rb") as file,
        ):
            return label_array(loadmat(file)["roi"]["mask"][0, 0], (-1, -1), "roi.mask") > 0

    def rule_with_region(self, pixels: int) -> str:
        return f"The count is every annotated head within a region mask of {pixels:,} pixels."

    def read_heads(self, image: Path) -> np.ndarray:
        return self.heads[int(image.stem[4:]) - 1]
