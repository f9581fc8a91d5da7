"""A user's own folder of images with clicked heads."""

import os
import unicodedata
from collections import defaultdict
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from mmengine.logging import print_log

from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.images.clicks import Clicks, read_clicks
from crowdtool.errors import InputError, check_choice
from crowdtool.io.files import files_under
from crowdtool.io.images import IMAGE_SUFFIXES, image_sizes, read_image
from crowdtool.registry import DATASETS
from crowdtool.structures import People

_LEEWAY_PX = 5  # a click this far outside the image is on its edge; any further is a mistake


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()).parts


def _common_end(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return sum(accumulate((a == b for a, b in zip(first[::-1], second[::-1])), min))


@DATASETS.register_module()
class OwnImages(ImageDataset):
    """Every fifth labelled image is held out, as both "val" and "test".

    Args:
        labels: a label file, or a folder of LabelMe files. By default, those in `data_root`.
        label: the name that heads have, if the points have several.
    """

    label_rule = "The count is every clicked point."
    how_to_get = "Give a folder of at least two images, with labels as docs/gauge.md describes."

    def __init__(self, labels: str | None = None, label: str | None = None, **options: Any) -> None:
        self.label_source, self.label = labels and Path(labels).expanduser(), label
        super().__init__(**options)

    def _find(self, name: str, file: Path, by_name: dict[str, list[Path]]) -> Path:
        """Tools write paths relative to all sorts of folders, so the longest common end decides."""
        wanted = _parts(name)
        paths = by_name.get(wanted[-1] if wanted else "", [])
        if len(paths) > 1 and (beside := Path(os.path.normpath(file.parent / name))) in paths:
            return beside
        shared = [_common_end(_parts(str(path)), wanted) for path in paths]
        if shared.count(max(shared, default=0)) != 1:
            raise InputError(
                f"{file} labels '{name}', and {self.root} has {len(paths) or 'no'} images of that "
                "name."
            )
        return paths[int(np.argmax(shared))]

    def list_frames(self) -> list[Path]:
        source, by_name = self.label_source or self.root, defaultdict(list)
        for path in (images := files_under(self.root, IMAGE_SUFFIXES)):
            by_name[_parts(path.name)[0]].append(path)
        files = (
            files_under(source, (".csv", ".tsv", ".json", ".xml")) if source.is_dir() else [source]
        )
        found: dict[Path, tuple[Path, Clicks]] = {}
        for file in files:
            for clicks in read_clicks(file):
                other, earlier = found.setdefault(
                    path := self._find(clicks.image, file, by_name), (file, clicks)
                )
                if other != file:
                    raise InputError(
                        f"Both {other} and {file} label {path.name}. Choose one with --labels."
                    )
                if earlier is not clicks:  # the same image, spelt in another way
                    earlier.points.extend(clicks.points)
        names = {name.casefold() for _, clicks in found.values() for name, _, _ in clicks.points}
        if len(found) < 2 or not names:
            raise InputError(
                f"{source}: {len(found)} images are labelled, with "
                f"{(len(names) and 'some') or 'no'} points. {self.how_to_get}"
            )
        if self.label is None and len(names) > 1:
            raise InputError(
                f"{source} has the labels {sorted(names)}. Name the heads' with --label."
            )
        heads = check_choice("label", (self.label or min(names)).casefold(), names)
        if self.split == "train" and len(found) < len(images):
            print_log(
                f"{len(images) - len(found)} images have no labels, and are left out.", "current"
            )
        self.labelled = {path: self._placed(path, *found[path], heads) for path in sorted(found)}
        return [p for n, p in enumerate(self.labelled) if (n % 5 == 1) == (self.split != "train")]

    @staticmethod
    def _placed(image: Path, file: Path, clicks: Clicks, label: str) -> tuple[np.ndarray, bool]:
        """The points, and whether they were clicked on the image as EXIF turns it."""
        stored, upright = image_sizes(image)
        size = clicks.size or upright
        if size not in (stored, upright):
            raise InputError(
                f"{file}: {image.name} was labelled at {size[1]} x {size[0]}, but is {upright[1]} "
                f"x {upright[0]}."
            )
        points = np.reshape(
            [at for name, *at in clicks.points if name.casefold() == label], (-1, 2)
        )
        if not (
            inside := (points >= -_LEEWAY_PX) & (points <= np.add(size[::-1], _LEEWAY_PX))
        ).all():
            raise InputError(
                f"{file}: {points[~inside.all(1)][0].tolist()} lies outside {image.name}, which is "
                f"{size[1]} x {size[0]}. Points are x, y in pixels."
            )
        if len(points) > 1 and points.max() <= 1:
            raise InputError(
                f"{file}: the points of {image.name} are fractions. Give them in pixels."
            )
        return points, size == upright

    def open_image(self, path: Path) -> np.ndarray:
        return read_image(path, upright=self.labelled[path][1])

    def read_labels(self, image: Path) -> tuple[People, int]:
        heads = self.labelled[image][0]
        return People.of_heads(heads), len(heads)
