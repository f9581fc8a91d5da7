"""Wildtrack's layout, which MultiviewX and EPFL Terrace share."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.datasets.labels import label_array
from crowdtool.datasets.rig_dataset import RigDataset, ViewLabels
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.calibration import read_opencv, read_tsai
from crowdtool.io.files import read_json, reading
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople


class _PositionDataset(RigDataset):
    """People are numbered positions on a lattice, with a box in each view that shows them."""

    label_rule = "The truth is everyone in the area who has a box in at least one of the views."
    first_frames: tuple[int, int]  # of val and of test
    area_m: tuple[tuple[float, float], tuple[float, float]]  # a grid's extent and origin
    box_size: tuple[int, int] = (1080, 1920)

    @abstractmethod
    def read_cameras(self, folder: Path) -> list[Camera]: ...

    @abstractmethod
    def positions_m(self, position_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y."""

    def list_frames(self) -> list[Path]:
        labels = self.numbered(self.root / "annotations_positions", [".json"])
        self.cameras = [
            c.resized(self.box_size) for c in self.read_cameras(self.root / "calibrations")
        ]
        self.ground = Grid(self.area_m[0], self.cell_m, self.area_m[1], "m")
        self.folders = [self.root / f"Image_subsets/C{n + 1}" for n in range(len(self.cameras))]
        self.images = [self.numbered(f, IMAGE_SUFFIXES) if f.is_dir() else {} for f in self.folders]
        splits = np.take(("train", "val", "test"), np.digitize(list(labels), self.first_frames))
        return [path for path, split in zip(labels.values(), splits) if self.takes(split)]

    def list_views(self, frame: Path) -> range:
        return range(len(self.cameras))

    def read_boxes(self, frame: Path, view: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows in the file, feet (N, 3) and boxes (N, 4) of the people whom a view shows."""
        people: Any = read_json(frame, "label file")
        with reading(frame, "label file"):
            corners = [
                [p["views"][view][key] for key in ("xmin", "ymin", "xmax", "ymax")] for p in people
            ]
            boxes = label_array(corners, (-1, 4), "views")
            x, y = self.positions_m(
                label_array([p["positionID"] for p in people], (-1,), "positionID")
            )
        rows = np.flatnonzero((boxes != -1).any(1))
        return rows, np.column_stack([x, y, 0 * x])[rows], boxes[rows] + 0.5

    def read_view(self, frame: Path, view: int) -> ViewLabels:
        rows, feet_m, boxes = self.read_boxes(frame, view)
        heads = np.column_stack([boxes[:, [0, 2]].mean(1), boxes[:, 1]])
        image = self.images[view].get(int(frame.stem), self.folders[view] / f"{frame.stem}.png")
        return ViewLabels(
            image,
            self.cameras[view],
            self.ground,
            rows,
            GroundPeople(feet_m),
            heads,
            boxes.reshape(-1, 2, 2),
        )


@DATASETS.register_module()
class Wildtrack(_PositionDataset):
    """Chavdarova et al., CVPR 2018."""

    how_to_get = "Download Wildtrack (https://www.epfl.ch/labs/cvlab/data/data-wildtrack)."
    first_frames, area_m = (1620, 1800), ((36.0, 12.0), (-3.0, -9.0))

    def read_cameras(self, folder: Path) -> list[Camera]:
        names = "CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3"
        files = ((f"intrinsic_zero/intr_{n}.xml", f"extrinsic/extr_{n}.xml") for n in names)
        cameras = (read_opencv([folder / a, folder / b], self.box_size, "cm") for a, b in files)
        return [replace(camera, lens=None) for camera in cameras]  # the images are undistorted

    def positions_m(self, position_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return position_ids % 480 / 40 - 3, position_ids // 480 / 40 - 9


@DATASETS.register_module()
class MultiviewX(_PositionDataset):
    """Hou et al., ECCV 2020. Its world is left-handed, so our y is 16 m minus its Y."""

    simulated = mirrored = True
    how_to_get = "Download MultiviewX (https://github.com/hou-yz/MVDet)."
    first_frames, area_m = (324, 360), ((16.0, 25.0), (0.0, 0.0))

    def read_cameras(self, folder: Path) -> list[Camera]:
        files = (
            (f"intrinsic/intr_Camera{n}.xml", f"extrinsic/extr_Camera{n}.xml") for n in range(1, 7)
        )
        cameras = (read_opencv([folder / a, folder / b], self.box_size) for a, b in files)
        mirrored = (camera.in_world(np.diag([1, -1, 1]), (0, 16, 0)) for camera in cameras)
        # Its depths are negative. Negating the pose keeps the pixels, and makes it a rotation.
        return [replace(c, rotation=-c.rotation, translation_m=-c.translation_m) for c in mirrored]

    def positions_m(self, position_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return position_ids % 1000 / 40, 16 - position_ids // 1000 / 40


@DATASETS.register_module()
class Terrace(_PositionDataset):
    """EPFL CVLab's video (Fleuret et al.), with the positions of 3DROM (Qiu et al.)."""

    how_to_get = "Download EPFL Terrace with its labels (https://github.com/xjtlu-cvlab/3DROM)."
    first_frames, area_m, box_size = (2000, 2520), ((11.0, 7.5), (-0.5, -1.5)), (288, 360)

    def read_cameras(self, folder: Path) -> list[Camera]:
        return [read_tsai(folder / f"terrace-tsai-c{n}.xml") for n in range(4)]

    def positions_m(self, position_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (position_ids % 30 + 0.5) / 4 - 0.5, (position_ids // 30 + 0.5) / 4 - 1.5
