"""GCC (Wang et al., CVPR 2019), rendered in a game."""

from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.image_dataset import HeadDataset
from crowdtool.datasets.labels import list_lines, mat_points
from crowdtool.errors import check_choice
from crowdtool.registry import DATASETS


@DATASETS.register_module()
class GCC(HeadDataset):
    """`data_root` holds the scenes and `txt_list`, whose lists `protocol` chooses between."""

    simulated = True
    how_to_get = "Download GCC with its txt_list (https://gjy3035.github.io/GCC-CL)."

    def __init__(self, protocol: str = "random", **options: Any) -> None:
        check_choice("protocol", protocol, ("random", "cross_camera", "cross_location"))
        self.prefix = "" if protocol == "random" else f"{protocol}_"
        self.title = f"GCC, {protocol.replace('_', '-')} split"
        super().__init__(**options)

    def list_frames(self) -> list[Path]:
        name = f"{self.prefix}{'test' if self.split == 'test' else 'train'}_list.txt"
        pattern = r"(?:\d[^\s,;]*[\s,;]+){3}/*([^\s,;]+)[\s,;]+(\w+)[\s,;]+\d+$"
        path = self.find(self.find(self.root, "txt_list"), name)
        lines = list_lines(path, pattern, "4 12 0 /scene_00_0 1534540881 120")
        images = [self.root / line[1] / "pngs" / f"{line[2]}.png" for line in lines]
        return images if self.split == "test" else self.every_tenth(images)

    def read_heads(self, image: Path) -> np.ndarray:
        path = image.parents[1] / "mats" / f"{image.stem}.mat"
        # Whole rows and columns, counted from 0.
        return mat_points(path, lambda mat: mat["image_info"][0, 0][0], "location")[:, ::-1] + 0.5
