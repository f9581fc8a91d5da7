"""Label files of clicked heads: CSV, COCO keypoints, CVAT for images and LabelMe."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from crowdtool.datasets.images.marks import EMPTY, Clicks, Shape
from crowdtool.errors import InputError
from crowdtool.io.files import read_json, read_text, reading
from crowdtool.io.tables import numbers, read_table

_COLUMNS = {
    "image": "file filename file_name path image_name imagename image_path image_file img",
    "x": "x_px xpx x(px)",
    "y": "y_px ypx y(px)",
    "label": "class class_name classname class_id category category_id label_name type kind",
    "image_width": "imagewidth img_width",
    "image_height": "imageheight img_height",
}
_ALIASES = {alias: name for name, aliases in _COLUMNS.items() for alias in aliases.split()}
_REMARK = re.compile(r"(.*_)?(id|index|no|number|notes?|comments?|remarks?)|#|name|unnamed:\d+|")
# These could place, size, count or withdraw a head, even if all of an image's rows agree.
_TELLING = re.compile(
    r"width|height|size|radius|diameter|scale|zoom|box|unit|offset|count|people|ignore|crowd|head"
    r"|valid|delete|score|conf|(^|[^a-z])[whrxyn]($|[^a-z])|^[xy]m(in|ax)"
)
_ON_HEAD = re.compile(r"head|nose|face|eye|(^|[^a-z]|left|right|^l)ear")


def _csv(path: Path) -> Iterator[Clicks]:
    images: dict[str, Clicks] = {}
    first_rows: dict[str, dict[str, str]] = {}
    unknown: dict[str, bool] = {}  # the columns that we do not read, and whether each is telling
    for where, row in read_table(path, "table of heads", ("image", "x", "y"), _ALIASES):
        if not images:
            others = [c for c in row if c not in _COLUMNS and not _REMARK.fullmatch(c)]
            unknown = {column: bool(_TELLING.search(column)) for column in others}
        if (name := row["image"]) not in images:
            images[name] = Clicks(name, _stated_size(where, row))
        if not (row["x"] or row["y"]):
            images[name].said_empty = True
            continue
        first = first_rows.setdefault(name, row)
        for column, telling in unknown.items():
            if row[column] != first[column] or (telling and row[column]):
                raise InputError(
                    f"{where}: the column '{column}' may change what x and y mean, and is not one "
                    "that we read. Give each head's centre as x and y, and delete that column; or "
                    "name it label, image_width, image_height or note, if that is what it holds."
                )
        x, y = numbers(where, row, "xy")
        images[name].add_point(row.get("label", ""), x, y)
    yield from images.values()


def _stated_size(where: str, row: dict[str, str]) -> tuple[int, int] | None:
    columns = "image_height", "image_width"
    if not any(map(row.get, columns)):
        return None
    height, width = numbers(where, dict.fromkeys(columns, "") | row, columns)
    return int(height), int(width)


def _add_skeleton(
    clicks: Clicks, label: str, names: Sequence[str], joints: np.ndarray, box: Any = None
) -> None:
    """`joints` are rows of x, y and a flag that is 0 for a joint which is not marked."""
    marked = joints[:, 2] > 0
    if len(joints) == 1 or (not names and marked[:1].any() and marked.sum() == 1):
        on_head = marked
    elif len(names) == len(joints):
        on_head = marked & np.array([bool(_ON_HEAD.search(n.lower())) for n in names], bool)
    else:
        on_head = np.zeros_like(marked)
    if on_head.any():
        clicks.add_point(label, *joints[on_head, :2].mean(0).tolist())
    elif len(joints):
        clicks.add_shape(Shape(label, "has no keypoint on the head"))
    else:
        clicks.add_shape(Shape(label, "has no keypoints", box))


def _by_id(entries: Any, name: str) -> dict[Any, Any]:
    if len(found := {entry["id"]: entry for entry in entries}) < len(entries):
        raise ValueError(f"two of its {name} have the same id")
    return found


def _coco(content: Any) -> Iterator[Clicks]:
    images = {
        key: Clicks(i["file_name"], (int(i["height"]), int(i["width"])) if i.get("width") else None)
        for key, i in _by_id(content["images"], "images").items()
    }
    kinds = _by_id(content["categories"], "categories")
    for person in content["annotations"]:
        clicks, kind = images[person["image_id"]], kinds[person["category_id"]]
        if int(person.get("iscrowd") or 0) or int(person.get("ignore") or 0):
            clicks.add_shape(Shape(kind["name"], "is marked as a crowd, or to be ignored"))
            continue
        joints = np.reshape(person.get("keypoints") or [], (-1, 3)).astype(float)
        box = np.array(person.get("bbox") or [], float).reshape(-1, 2).cumsum(0)
        _add_skeleton(clicks, kind["name"], kind.get("keypoints") or [], joints, box)
    yield from images.values()


def _cvat_points(shape: ElementTree.Element) -> np.ndarray:
    if "xtl" in shape.attrib:
        return np.array([[shape.attrib[a + end] for a in "xy"] for end in ("tl", "br")], float)
    pairs = [pair.split(",") for pair in shape.get("points", "").split(";") if pair]
    return np.array(pairs, float).reshape(len(pairs), 2)


def _add_cvat_shape(clicks: Clicks, shape: ElementTree.Element) -> None:
    label = shape.attrib["label"]
    ticked = {a.attrib["name"].lower() for a in shape.findall("attribute") if a.text == "true"}
    if shape.tag == "tag":
        clicks.said_empty |= label.casefold() == EMPTY
    elif ticked & {"ignore", "iscrowd", "is_crowd"}:
        clicks.add_shape(Shape(label, "is marked as a crowd, or to be ignored"))
    elif shape.tag == "points":
        for x, y in _cvat_points(shape).tolist():
            clicks.add_point(label, x, y)
    elif shape.tag == "skeleton":
        parts = shape.findall("points")
        joints = [[*_cvat_points(part)[0], part.get("outside") != "1"] for part in parts]
        _add_skeleton(
            clicks, label, [p.attrib["label"] for p in parts], np.reshape(joints, (-1, 3))
        )
    else:
        clicks.add_shape(Shape(label, f"is drawn as a {shape.tag}", _cvat_points(shape)))


def _cvat(path: Path) -> Iterator[Clicks]:
    root = ElementTree.fromstring(read_text(path, "CVAT file").lstrip())
    if root.find("image") is None or root.find("track") is not None:
        raise InputError(f"{path} is not in the format 'CVAT for images'. Export it as that.")
    for image in root.findall("image"):
        # A project's export keeps each subset's images in a folder of that name.
        name = "/".join(filter(None, [image.get("subset"), image.attrib["name"]]))
        clicks = Clicks(name, (int(image.attrib["height"]), int(image.attrib["width"])))
        for shape in image:
            if shape.get("outside") != "1":  # a track's last shape, once its person has left
                _add_cvat_shape(clicks, shape)
        yield clicks


def _labelme(content: Any) -> Clicks:
    clicks = Clicks(content["imagePath"], (int(content["imageHeight"]), int(content["imageWidth"])))
    flags = content.get("flags") or {}
    clicks.said_empty = any(flags[name] for name in flags if name.casefold() == EMPTY)
    for shape in content["shapes"]:
        kind = shape.get("shape_type") or "polygon"
        points = np.array(shape["points"], float).reshape(len(shape["points"]), 2)
        if kind in ("point", "points"):
            for x, y in points.tolist():
                clicks.add_point(shape["label"], x, y)
        else:
            clicks.add_shape(Shape(shape["label"], f"is drawn as a {kind}", points))
    return clicks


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
        return [_labelme(content)] if "shapes" in content else list(_coco(content))
