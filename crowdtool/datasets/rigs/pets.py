"""PETS2009 (University of Reading), with the multi-view counting labels of Zhang and Chan."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdtool.datasets.labels import label_array
from crowdtool.datasets.rig_dataset import RigDataset, ViewLabels
from crowdtool.datasets.rigs.via import read_via
from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.geometry.calibration import read_tsai
from crowdtool.io.files import reading
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.io.pickles import load_arrays
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople

ORIGIN_M, STEP_M = (-31.0, -45.0), 0.4


class _Frame(NamedTuple):
    name: str
    images: list[Path]
    head_px: list[np.ndarray | None]
    people: GroundPeople

    def __str__(self) -> str:
        return self.name


def _read_ground_points(path: Path) -> list[np.ndarray]:
    """Per frame, (N, 2) columns and rows. NumPy stores such ragged lists as a pickle."""
    with reading(path, "ground label file"), path.open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        frames = load_arrays(file) if header(file)[2].hasobject else np.load(path)
        return [label_array(points, (-1, 3), "points")[:, :2] for points in frames]


@DATASETS.register_module()
class PETS2009(RigDataset):
    """The PETS2009 recordings, with people's positions on the ground."""

    label_rule = "The truth is everyone labelled on the ground plane, whichever views are drawn."
    how_to_get = (
        "Download PETS2009, its View_00N.xml calibrations (into calibration/) and its labels "
        "(https://github.com/zqyq/Wide-Area-Crowd-Counting_CVPR2019)."
    )

    def __init__(self, cell_m: float = 0.2, **options: Any) -> None:
        self.ground = Grid((71.0, 61.0), cell_m, ORIGIN_M, "m")
        super().__init__(cell_m=cell_m, **options)

    def list_frames(self) -> list[_Frame]:
        part = "Test" if self.split == "test" else "Train"
        if not (pictures := self.root / "image_frames" / part).is_dir():
            raise self.missing(pictures)
        self.cameras = [read_tsai(self.root / f"calibration/View_00{n}.xml") for n in (1, 2, 3)]
        instants = []
        for sequence in sorted(pictures.glob("*/*/")):
            folders, name = self.numbered(sequence, [""]), sequence.relative_to(pictures)
            views = [
                self.numbered(folders.get(n, sequence / f"View_00{n}"), IMAGE_SUFFIXES)
                for n in (1, 2, 3)
            ]
            heads = [
                read_via(self.root / "labels" / part / name / f"via_region_data_view{n}.json")
                for n in (1, 2, 3)
            ]
            for number, first in views[0].items():
                images = [
                    view.get(number, folders[n + 1] / first.name) for n, view in enumerate(views)
                ]
                head_px = [by_name.get(image.name) for by_name, image in zip(heads, images)]
                instants.append(((name / first.stem).as_posix(), images, head_px))
        path = (
            self.root / f"labels/Ground_Plane_KeyPoint/PETS2009_GroundPlanePoint_xyzdis_{part}.npy"
        )
        grounds = _read_ground_points(path)
        if len(grounds) != len(instants):  # they pair up by order alone
            raise InputError(
                f"{path} labels {len(grounds)} frames, but {pictures} holds {len(instants)}. "
                "Keep exactly the labelled sequences and frames there."
            )
        heads_m = (
            np.pad(cells * STEP_M + ORIGIN_M, ((0, 0), (0, 1)), constant_values=1.75)
            for cells in grounds
        )
        frames = [
            _Frame(*instant, GroundPeople(points)) for instant, points in zip(instants, heads_m)
        ]
        return frames if self.split == "test" else self.held_out(frames)

    def list_views(self, frame: _Frame) -> range:
        return range(3)

    def read_view(self, frame: _Frame, view: int) -> ViewLabels:
        ids, camera = np.arange(len(frame.people)), self.cameras[view]
        return ViewLabels(
            frame.images[view], camera, self.ground, ids, frame.people, frame.head_px[view]
        )
