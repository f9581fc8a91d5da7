"""Label files of clicked heads: CSV, COCO keypoints, CVAT for images and LabelMe."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import read_json, read_text, reading
from crowdtool.io.tables import numbers, read_table

_ALIASES = dict.fromkeys(("file", "filename", "file_name", "path", "image_name"), "image") | {
    "x_px": "x",
    "y_px": "y",
}
_FACE = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")


class Clicks(NamedTuple):
    image: str  # as the file names it
    size: tuple[int, int] | None  # the height and width at which it was labelled, if stated
    points: list[tuple[str, float, float]]  # label, x, y


def _csv(path: Path) -> Iterator[Clicks]:
    images: dict[str, Clicks] = {}
    for where, row in read_table(path, "table of heads", ("image", "x", "y"), _ALIASES):
        clicks = images.setdefault(row["image"], Clicks(row["image"], None, []))
        if row["x"] or row["y"]:  # a row without them lists an empty image
            x, y = numbers(where, row, "xy")
            clicks.points.append((row.get("label", ""), x, y))
    yield from images.values()


def _coco_head(person: Any, names: list[str]) -> np.ndarray | None:
    joints = np.reshape(person.get("keypoints", []), (-1, 3)).astype(float)
    on_head = [
        i for i, name in enumerate(names) if len(names) == 1 or name in _FACE or "head" in name
    ]
    if not on_head:
        raise ValueError("its categories have no keypoint on the head")
    if person.get("iscrowd") or not joints[:, 2].any():
        raise ValueError(
            f"annotation {person.get('id')} has no keypoints, so its people would be learnt as "
            "background"
        )
    marked = joints[on_head][joints[on_head, 2] > 0]
    return marked[:, :2].mean(0) if len(marked) else None


def _coco(content: Any) -> Iterator[Clicks]:
    images = {
        i["id"]: Clicks(i["file_name"], (i["height"], i["width"]) if i.get("width") else None, [])
        for i in content["images"]
    }
    kinds = {kind["id"]: kind for kind in content["categories"] if kind.get("keypoints")}
    if not kinds:
        raise ValueError("none of its categories has keypoints")
    for person in content["annotations"]:
        kind = kinds.get(person["category_id"])
        head = kind and _coco_head(person, [name.lower() for name in kind["keypoints"]])
        if kind and head is not None:
            images[person["image_id"]].points.append((kind["name"], *head.tolist()))
    yield from images.values()


def _cvat(path: Path) -> Iterator[Clicks]:
    root = ElementTree.fromstring(read_text(path, "CVAT file").lstrip())
    if root.find("image") is None:
        raise ValueError("it has no <image>; export it as 'CVAT for images'")
    for image in root.findall("image"):
        points = [
            (shape.attrib["label"], float(pair.split(",")[0]), float(pair.split(",")[1]))
            for shape in image.findall("points")
            for pair in shape.attrib["points"].split(";")
        ]
        yield Clicks(
            image.attrib["name"], (int(image.attrib["height"]), int(image.attrib["width"])), points
        )


def _labelme(path: Path, content: Any) -> Clicks:
    shapes = [s for s in content["shapes"] if s.get("shape_type") in ("point", "points")]
    if content["shapes"] and not shapes:
        raise ValueError("it has shapes, but no points")
    points = [(shape["label"], float(x), float(y)) for shape in shapes for x, y in shape["points"]]
    return Clicks(content["imagePath"], (content["imageHeight"], content["imageWidth"]), points)


def read_clicks(path: Path) -> list[Clicks]:
    with reading(path, "label file"):
        if path.suffix.lower() == ".xml":
            return list(_cvat(path))
        if path.suffix.lower() != ".json":
            return list(_csv(path))
        content = read_json(path, "label file")
        if not isinstance(content, dict) or not content.keys() & {"shapes", "annotations"}:
            raise InputError(
                f"{path} is neither COCO keypoints nor LabelMe. Name the labels with --labels."
            )
        return [_labelme(path, content)] if "shapes" in content else list(_coco(content))
