"""CrowdHuman (Shao et al., 2018)."""

from pathlib import Path
from typing import Any

import numpy as np
import orjson

from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.labels import label_array, short_lived
from crowdtool.io.files import read_text, reading
from crowdtool.registry import DATASETS
from crowdtool.structures import People


def _ignored(box: dict[str, Any], key: str) -> bool:
    return box.get(key, {}).get("ignore", 0) == 1


def _people(boxes: list[dict[str, Any]]) -> People:
    persons = [box for box in boxes if box["tag"] == "person" and not _ignored(box, "extra")]
    heads, bodies = (
        label_array([p[key] for p in persons], (-1, 4), key) for key in ("hbox", "fbox")
    )
    return People(
        head_px=heads[:, :2] + heads[:, 2:] / 2,
        head_visible=np.array([not _ignored(person, "head_attr") for person in persons], bool),
        box_px=bodies.reshape(-1, 2, 2).cumsum(1),
    )


@DATASETS.register_module()
class CrowdHuman(ImageDataset):
    """The test labels are withheld, so "test" is the official validation set."""

    label_rule = (
        "People per frame: the persons that are not ignored. The count: those whose head is not "
        "ignored either. The official validation set is the test."
    )
    how_to_get = "Download CrowdHuman (https://www.crowdhuman.org)."

    @short_lived()
    def list_frames(self) -> list[Path]:
        path = self.find(self.root, f"annotation_{'val' if self.split == 'test' else 'train'}.odgt")
        folder, self.people = self.find(self.root, "Images"), {}
        for number, line in enumerate(read_text(path, "label file").split("\n"), start=1):
            if line.strip():
                with reading(f"{path}, line {number}", "line of labels"):
                    labels = orjson.loads(line)
                    self.people[folder / f"{labels['ID']}.jpg"] = _people(labels["gtboxes"])
        return list(self.people) if self.split == "test" else self.every_tenth(list(self.people))

    def read_labels(self, image: Path) -> tuple[People, int]:
        return self.people[image], len(self.people[image])
