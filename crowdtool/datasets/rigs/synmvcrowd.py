"""SynMVCrowd's layout, which the simulator's rigs write too, and CVCS."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.labels import label_array
from crowdtool.datasets.rig_dataset import RigDataset, ViewLabels
from crowdtool.datasets.simulated import provenance, resolve
from crowdtool.geometry import Grid
from crowdtool.geometry.calibration import synmvcrowd_camera
from crowdtool.io.files import read_json, reading
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople

HEAD_HEIGHT_M = 1.75


def _with_relief(ground: Grid, profile_m: np.ndarray) -> Grid:
    """`profile_m` (K, 2) gives the height along y."""
    if len(profile_m) <= 1:
        return ground
    levels_m = np.interp((np.arange(ground.size[0]) + 0.5) * ground.cell, *profile_m.T)
    return replace(ground, elevation_m=np.broadcast_to(levels_m[:, None], ground.size))


@DATASETS.register_module()
class SynMVCrowd(RigDataset):
    """Each scene's world is moved so that its map starts at (0, 0) and its heads are at 1.75 m.

    Args:
        data_root: a folder, or "simulate:PRESET" to render that preset on first use.
        min_side_m, margin_m: a map's least side, and its border around the region, as released.
        hidden: the truth also has those whose head is in a view's frame but hidden.
    """

    label_rule = "The truth is everyone whose head at least one of the drawn views sees."
    how_to_get = (
        "Download SynMVCrowd (https://github.com/zqyq/SynMVCrowd), "
        "or make data with `crowdtool simulate rig_small --out FOLDER`."
    )
    simulated = True
    skips_unreadable_images = True  # the release has some

    def __init__(
        self,
        data_root: str | Path,
        cell_m: float = 0.2,
        min_side_m: float = 40.6,
        margin_m: float = 5.0,
        hidden: bool = False,
        **options: Any,
    ) -> None:
        self.min_side_m, self.margin_m, self.hidden = min_side_m, margin_m, hidden
        if hidden:
            self.label_rule = "The truth is everyone whose head is within a view, hidden or not."
        super().__init__(data_root=resolve(data_root), cell_m=cell_m, **options)

    @property
    def metainfo(self) -> dict[str, Any]:
        return super().metainfo | self.provenance

    def list_scenes(self) -> list[Path]:
        return list(self.numbered(self.root / self.split, [""]).values())

    def label_path(self, frame: Path, view: int) -> Path:
        return frame / "jsons" / f"{view}.json"

    def list_frames(self) -> list[Path]:
        self.provenance = provenance(self.root)
        return [f for scene in self.list_scenes() for f in self.numbered(scene, [""]).values()]

    def list_views(self, frame: Path) -> list[int]:
        return list(self.numbered(frame / "jpgs", [".jpg"]))

    def open_labels(self, frame: Path, view: int) -> Any:
        return read_json(self.label_path(frame, view), "label file")

    def read_view(self, frame: Path, view: int) -> ViewLabels:
        labels = self.open_labels(frame, view)
        with reading(self.label_path(frame, view), "label file"):
            paras = label_array(labels["wld_map_paras"], (10,), "wld_map_paras").tolist()
            _, per_m, pad_x, pad_y, quarter_y, quarter_x, _, heads_m, x_min, y_min = paras
            sides_m = (4 * quarter_y - 2 * pad_y) / per_m, (4 * quarter_x - 2 * pad_x) / per_m
            height, width = labels.get("image_size", (1080, 1920))
            seen = [p for p in labels["image_info"] if p["pixel"] is not None]
            placed = [
                p
                for p in (labels["image_info"] if self.hidden else seen)
                if p["world"] is not None and None not in p["world"]
            ]
            world_m = label_array([p["world"] for p in placed], (-1, 3), "world")
            ids = label_array([p["idx"] for p in placed], (-1,), "idx")
            heads_px = label_array([p["pixel"] for p in seen], (-1, 2), "pixel")[:, ::-1]
            litres = profile_m = None
            if "image_size" in labels:  # the simulator wrote it
                litres = label_array([p["volume_l"] for p in placed], (-1,), "volume_l")
                profile_m = label_array(labels["ground_profile_m"], (-1, 2), "ground_profile_m")
            camera = synmvcrowd_camera(labels, (height, width))
        height_m, width_m = (max(int(s + 2 * self.margin_m), self.min_side_m) for s in sides_m)
        origin_m = np.array([x_min - self.margin_m, y_min - self.margin_m, heads_m - HEAD_HEIGHT_M])
        ground = Grid((height_m, width_m), self.cell_m, unit="m")
        if profile_m is not None:
            ground = _with_relief(ground, profile_m - origin_m[1:])
        camera = camera.in_world(np.eye(3), origin_m)
        kept = camera.sees(world_m - origin_m) | (not self.hidden)
        people = GroundPeople(world_m - origin_m, litres)[kept]
        image = frame / "jpgs" / f"{view}.jpg"
        return ViewLabels(image, camera, ground, ids[kept], people, heads_px)


@DATASETS.register_module()
class CVCS(SynMVCrowd):
    """Zhang et al., CVPR 2021. Its `val` folder is the test set; the last train scenes validate."""

    how_to_get = "Download CVCS and its labels from its authors (https://github.com/zqyq)."
    _LABELS = "100frames_labels_reproduce_640_480_CVCS"

    def list_scenes(self) -> list[Path]:
        self.labels = self.root / "labels" / self._LABELS
        if (self.labels / self._LABELS).is_dir():
            self.labels /= self._LABELS
        images = self.root / "images" if (self.root / "images").is_dir() else self.root
        scenes = list(
            self.numbered(images / ("val" if self.split == "test" else "train"), [""]).values()
        )
        return scenes if self.split == "test" else self.held_out(scenes)

    def label_path(self, frame: Path, view: int) -> Path:
        return self.labels.joinpath(*frame.parts[-3:], "json_paras", f"{view}.json")
