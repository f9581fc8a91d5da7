"""ANTHROPOS-V's layout (Collorone et al., WACV 2025), which the simulator writes too."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log

from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.labels import label_array, short_lived
from crowdtool.datasets.paths import PackedPaths
from crowdtool.datasets.simulated import provenance, resolve
from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Camera
from crowdtool.geometry.lenses import OpenCVLens
from crowdtool.io.files import read_json, read_text, reading
from crowdtool.registry import DATASETS
from crowdtool.simulation import layout
from crowdtool.structures import People

_FRAME = re.compile(r'"?(.+?/(\d+)\.(?:jpe?g|png|bmp|webp))(?:["\s,;].*)?', re.IGNORECASE)


@DATASETS.register_module()
class AnthroposV(ImageDataset):
    """The ANTHROPOS-V benchmark, and simulated datasets in its layout.

    Frames whose keypoints carry shares of body volume.

    Args:
        data_root: a folder, or "simulate:PRESET" to render that preset on first use.
        even_frames: keep only even frame numbers below 850, as the paper's training does.
        volume: "in_frame" drops the shares of keypoints outside the image, as the official code
            does; "whole_body" keeps them.
        count: what PP-MAE divides by: the file's "human_num", or the "visible" people.
        litres_per_unit: the unit of the shares, cubic metres by default.
        bodies: also read the boxes, shapes, poses and camera that our simulator writes.
        sizes: also read its camera, and each person's feet, scale, height and whole volume.
    """

    title = "ANTHROPOS-V"
    has_volume = simulated = True
    how_to_get = (
        "Download ANTHROPOS-V (https://github.com/colloroneluca/Crowd-Volume-Estimation), "
        "or make data with `crowdtool simulate demo --out FOLDER`."
    )

    def __init__(
        self,
        data_root: str | Path,
        even_frames: bool = False,
        volume: str = "in_frame",
        count: str = "human_num",
        head_keypoint: int = 1,
        litres_per_unit: float = 1000.0,
        bodies: bool = False,
        sizes: bool = False,
        **options: Any,
    ) -> None:
        self.even_frames, self.head_keypoint = even_frames, head_keypoint
        self.whole_body = check_choice("volume", volume, ("in_frame", "whole_body")) != "in_frame"
        self.count_visible = check_choice("count", count, ("human_num", "visible")) == "visible"
        self.litres_per_unit, self.bodies, self.sizes = litres_per_unit, bodies, sizes
        self.label_rule = (
            f"A person adds volume if any keypoint has occlusion below {layout.VISIBLE_BELOW}: "
            f"{'their whole body' if self.whole_body else 'the shares of their in-frame keypoints'}"
            f". People per frame: {'those people' if self.count_visible else 'human_num'}. "
            "The head count is the visible, in-frame heads."
        )
        super().__init__(resolve(data_root), **options)

    @property
    def metainfo(self) -> dict[str, Any]:
        return super().metainfo | self.provenance

    def list_frames(self) -> Sequence[Path]:
        self.provenance = provenance(self.root)
        listing = layout.list_path(self.root, self.split)
        if not listing.is_file():
            raise self.missing(listing)
        images = []
        for number, line in enumerate(read_text(listing, "frame list").splitlines(), start=1):
            if match := _FRAME.fullmatch(line.strip().replace("\\", "/")):
                frame = int(match[2])
                if not self.even_frames or (frame % 2 == 0 and frame < 850):
                    images.append(match[1].lstrip("/"))
            elif line.strip(" \t,;"):
                raise InputError(
                    f"{listing}, line {number}: expected an image such as "
                    f"seq/img1/000012.jpg, got {line[:60]!r}. Correct or remove the line."
                )
        return PackedPaths(images, self.root / "images")

    def open_labels(self, image: Path) -> Any:
        return read_json(layout.label_path(self.root, image), "label file")

    @short_lived()
    def read_labels(self, image: Path) -> tuple[People, int]:
        path, labels = layout.label_path(self.root, image), self.open_labels(image)
        with reading(path, "label file"):
            points, human_num = (
                label_array(labels["points"], (-1, -1, 3), "points"),
                labels["human_num"],
            )
            if int(human_num) != human_num or human_num < 0:
                raise ValueError(f"'human_num' should be a count, but is {human_num!r}")
            if len(points) == 0:
                points = np.zeros((0, self.head_keypoint + 1, 3))
            out_of_frame, occlusion = (
                label_array(labels[key] if len(points) else [], points.shape[:2], key)
                for key in ("out_frame_per_joint", "occlusion_per_joint_level")
            )
            head = min(self.head_keypoint, points.shape[1] - 1)
            bodies = _bodies(labels, len(points)) if self.bodies else {}
            bodies |= _sizes(labels, points[:, head, :2]) if self.sizes else {}
        if (points[..., 2] < 0).any():
            print_log(f"{path}: negative volume shares are read as 0.", "current", logging.WARNING)
        in_frame, visible = out_of_frame < 1, occlusion < layout.VISIBLE_BELOW
        counted = visible.any(1)
        litres = points[..., 2].clip(min=0) * self.litres_per_unit * (in_frame | self.whole_body)
        people = People(
            head_px=points[counted, head, :2],
            head_visible=(visible & in_frame)[counted, head],
            keypoints_px=points[counted, :, :2],
            keypoint_volume_l=litres[counted],
            head_volume_l=litres[counted].sum(1),
            hidden_share=((in_frame & ~visible).sum(1) / in_frame.sum(1).clip(min=1))[counted],
            **{name: column[counted] for name, column in bodies.items()},
        )
        return people, len(people) if self.count_visible else int(human_num)

    def read_camera(self, image: Path, size: tuple[int, int]) -> Camera | None:
        if not (self.bodies or self.sizes):
            return None
        labels = self.open_labels(image)
        with reading(layout.label_path(self.root, image), "label file"):
            return _camera(labels, size)


def _camera(labels: dict[str, Any], size: tuple[int, int]) -> Camera:
    shapes = {"intrinsics": (3, 3), "rotation": (3, 3), "translation_m": (3,)}
    matrices: dict[str, Any] = {
        key: label_array(labels["camera"][key], shape, key) for key, shape in shapes.items()
    }
    return Camera(size, **matrices, lens=OpenCVLens(*labels["camera"]["distortion"]))


def _sizes(labels: dict[str, Any], head_px: np.ndarray) -> dict[str, Any]:
    if "height_m" not in labels:
        raise ValueError("it has no sizes, which only our simulator writes")
    camera, count = _camera(labels, (1, 1)), len(head_px)
    foot_m = label_array(labels["position_m"], (count, 3), "position_m")
    height_m, litres = (label_array(labels[k], (count,), k) for k in ("height_m", "volume_l"))
    rays = camera.rays(head_px)
    # The head is taken to be where its ray passes the top of a standing body.
    distance_m = np.linalg.norm(foot_m + np.outer(height_m, (0, 0, 0.9)) - camera.centre_m, axis=1)
    px_per_m, down = camera.scale_at(camera.centre_m + rays * distance_m[:, None])
    sizes = {
        "foot_px": camera.project(foot_m)[0],
        "below_px": head_px + down * px_per_m[:, None],
        "px_per_m": px_per_m,
        "height_m": height_m,
        "body_volume_l": litres,
    }
    return {name: np.nan_to_num(column) for name, column in sizes.items()}


def _bodies(labels: dict[str, Any], count: int) -> dict[str, Any]:
    if "betas" not in labels:
        raise ValueError("it has no bodies, which only our simulator writes")
    return {
        "box_px": label_array(labels["box_px"], (count, 4), "box_px").reshape(-1, 2, 2),
        "betas": label_array(labels["betas"], (count, -1), "betas"),
        "pose": label_array(labels["pose"], (count, 24, 3), "pose"),
    }
