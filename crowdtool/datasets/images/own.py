"""A user's own folder of images with clicked heads."""

import logging
import os
import unicodedata
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from mmengine.logging import print_log

from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.images.clicks import read_clicks
from crowdtool.datasets.images.marks import Clicks, label_key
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


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _merge(earlier: Clicks, clicks: Clicks, file: Path) -> None:
    """A table may spell one image in two ways. Any other repeat would double its people."""
    first, second = _parts(earlier.image), _parts(clicks.image)
    folders = first[:-1], second[:-1]
    if file.suffix.lower() in (".json", ".xml") or _common_end(*folders) < min(map(len, folders)):
        raise InputError(
            f"{file} labels both '{earlier.image}' and '{clicks.image}', and the folder has one "
            "image for the two. Add the missing image, or remove one of them from the labels."
        )
    earlier.points += clicks.points
    earlier.said_empty |= clicks.said_empty


@DATASETS.register_module()
class OwnImages(ImageDataset):
    """A folder of your own images, with clicked heads.

    Every fifth labelled image is held out, as both "val" and "test".

    Args:
        labels: a label file, or a folder of LabelMe files. By default, those in `data_root`.
        label: the name that heads have, if the points have several. Commas separate names.
        unmarked_are_empty: an image that the labels list without heads has no one in it.
            Otherwise it is left out, since labelling tools also list images that no one opened.
    """

    label_rule = "The count is every clicked point."
    how_to_get = "Give a folder of at least two images, with labels as docs/datasets.md describes."

    def __init__(
        self,
        labels: str | None = None,
        label: str | None = None,
        unmarked_are_empty: bool = False,
        **options: Any,
    ) -> None:
        self.unmarked_are_empty = unmarked_are_empty
        self.label_source, self.label = labels and Path(labels).expanduser(), label
        super().__init__(**options)

    def _find(self, name: str, file: Path, by_name: dict[str, list[Path]]) -> Path:
        """Tools write paths relative to all sorts of folders, so the longest common end decides."""
        wanted = _parts(name)
        paths = by_name.get(wanted[-1] if wanted else "", [])
        if len(paths) > 1 and (beside := Path(os.path.normpath(file.parent / name))) in paths:
            return beside
        shared = [_common_end(_parts(str(path.parent)), wanted[:-1]) for path in paths]
        if shared.count(max(shared, default=0)) != 1:
            raise InputError(
                f"{file} labels '{name}', and {self.root} has {len(paths) or 'no'} images of that "
                "name."
            )
        return paths[int(np.argmax(shared))]

    def _read(self, source: Path, images: list[Path]) -> dict[Path, tuple[Path, Clicks]]:
        """Each labelled image's label file and clicks."""
        by_name, by_stem = defaultdict(list), defaultdict(list)
        for path in images:
            by_name[_parts(path.name)[0]].append(path)
            by_stem[_parts(path.stem)[0]].append(path)  # CVAT names a video's frames so
        named = by_stem | by_name
        files = (
            files_under(source, (".csv", ".tsv", ".json", ".xml")) if source.is_dir() else [source]
        )
        found: dict[Path, tuple[Path, Clicks]] = {}
        for file in files:
            for clicks in read_clicks(file):
                path = self._find(clicks.image, file, named)
                other, earlier = found.setdefault(path, (file, clicks))
                if other != file:
                    raise InputError(
                        f"Both {other} and {file} label {path.name}. Choose one with --labels."
                    )
                if earlier is not clicks:
                    _merge(earlier, clicks, file)
        return found

    def _head_labels(self, source: Path, names: set[str]) -> set[str]:
        if self.label is None:
            if len(names) > 1:
                raise InputError(
                    f"{source} has the labels {sorted(names)}. Name the heads' with --label, with "
                    "commas between them if there are several."
                )
            return names
        chosen = label_key(str(self.label))
        parts = [chosen] if chosen in names else map(label_key, chosen.split(","))
        return {check_choice("label", part, names) if names else part for part in parts}

    def list_frames(self) -> list[Path]:
        source, images = self.label_source or self.root, files_under(self.root, IMAGE_SUFFIXES)
        found = self._read(source, images)
        counts = Counter(label for _, clicks in found.values() for label, _, _ in clicks.points)
        heads = self._head_labels(source, set(counts))
        self.labelled, left_out = {}, defaultdict(list)
        for path in images:
            if path not in found:
                left_out["the labels do not list it"].append(path.name)
            elif cause := found[path][1].why_incomplete(heads, self.unmarked_are_empty):
                left_out[cause].append(path.name)
            else:
                self.labelled[path] = self._placed(path, *found[path], heads)
        notes = [f"Left out {_some(names)}: {why}." for why, names in left_out.items()]
        counts.update(shape.label for _, clicks in found.values() for shape in clicks.shapes)
        if others := [f"{n} '{label}'" for label, n in counts.items() if label not in heads]:
            notes.append(f"These marks are not counted as heads: {_some(others)}.")
        total = sum(len(points) for points, _ in self.labelled.values())
        if len(self.labelled) < 2 or not total:
            summary = f"{source}: {len(self.labelled)} images can be used, with {total} heads."
            raise InputError(" ".join([summary, *notes, self.how_to_get]))
        for note in notes if self.split == "train" else []:
            print_log(note, "current", logging.WARNING)
        if self.whole_training:
            return list(self.labelled)
        return [p for n, p in enumerate(self.labelled) if (n % 5 == 1) == (self.split != "train")]

    @staticmethod
    def _placed(
        image: Path, file: Path, clicks: Clicks, labels: set[str]
    ) -> tuple[np.ndarray, bool]:
        """The points, and whether they were clicked on the image as EXIF turns it."""
        stored, upright = image_sizes(image)
        size = clicks.size or upright
        if size not in (stored, upright):
            raise InputError(
                f"{file}: {image.name} was labelled at {size[1]} x {size[0]}, but is {upright[1]} "
                f"x {upright[0]}."
            )
        points = clicks.heads_px(labels)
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
