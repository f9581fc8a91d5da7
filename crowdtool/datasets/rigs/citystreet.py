"""CityStreet (Zhang and Chan, CVPR 2019)."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from crowdtool.datasets.labels import label_array
from crowdtool.datasets.rig_dataset import RigDataset, ViewLabels
from crowdtool.datasets.rigs.via import read_via
from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Camera, CityStreetLens, Grid
from crowdtool.geometry.calibration import opencv_camera
from crowdtool.io.files import reading
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople

STEP_M, CENTRE, FIRST_TEST_FRAME = 0.07625, np.array([281.6, 417.6]), 1236
# The release has no calibration files. By camera: fx, fy, cx, cy; k1, k2; rvec; tvec in mm.
_CALIBRATION = {
    1: (
        (1243.4, 1248.9, 1384.55, 747.8465),
        (-0.2090, 0.0382),
        (-0.87303042, -1.01839521, -1.33509463),
        (1275.9401, 226.5247, 24230.2403),
    ),
    3: (
        (1258.18922, 1259.88567, 1292.5376, 770.518094),
        (-0.23977946, 0.05901853),
        (-0.10741768, -1.98140656, -2.40300502),
        (9680.4767, 2273.3972, 31436.7631),
    ),
    4: (
        (1255.9, 1257.2, 1374.1, 785.7148),
        (-0.2489, 0.07147814),
        (-1.09629917, -0.09347751, -0.03644697),
        (3309.5502, -4603.9035, 29264.1938),
    ),
}


def citystreet_cameras(lens: str) -> list[Camera]:
    """The release's z points down, so ours is half a turn about x from it."""
    cameras = []
    for (fx, fy, cx, cy), (k1, k2), rvec, tvec in _CALIBRATION.values():
        matrix = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
        camera = opencv_camera((1520, 2704), matrix, [k1, k2, 0, 0], rvec, tvec, "mm")
        if check_choice("lens", lens, ("authors", "opencv")) == "authors":
            camera = replace(camera, lens=CityStreetLens(k1, k2))
        cameras.append(camera.in_world(np.diag([1, -1, -1])))
    return cameras


@DATASETS.register_module()
class CityStreet(RigDataset):
    """`lens` reads k1 and k2 as the dataset's "authors" do, or as "opencv" and CountFormer do."""

    label_rule = "The truth is everyone labelled on the ground plane, whichever views are drawn."
    how_to_get = "Download CityStreet (https://github.com/zqyq/Wide-Area-Crowd-Counting_CVPR2019)."

    def __init__(self, lens: str = "authors", cell_m: float = 2 * STEP_M, **options: Any) -> None:
        self.cameras = citystreet_cameras(lens)
        x, y = ((np.array([0, 768]) - CENTRE) * (STEP_M, -STEP_M)).tolist()
        self.ground = Grid((768 * STEP_M, 640 * STEP_M), cell_m, (x, y), "m")
        super().__init__(cell_m=cell_m, **options)

    def list_frames(self) -> list[int]:
        self.images = [
            self.numbered(self.root / f"image_frames/camera{n}", IMAGE_SUFFIXES)
            for n in _CALIBRATION
        ]
        self.heads = [
            read_via(self.root / f"labels/via_region_data_view{n}.json") for n in (1, 2, 3)
        ]
        path = self.root / "Street_groundplane_pmap.h5"
        path = path if path.is_file() else self.root / "labels" / path.name
        with reading(path, "ground label file"), path.open("rb") as file, h5py.File(file) as table:
            self.rows = label_array(table["v_pmap_GP"][()], (-1, 5), "v_pmap_GP")
        frames = [number for number in self.images[0] if number % 2 == 0 and 636 <= number <= 1634]
        # The street is never empty, so a frame without rows means that the numbering differs.
        if unlabelled := set(frames) - set(self.rows[:, 0].tolist()):
            raise InputError(f"{path} has no row for frame {min(unlabelled)}. Replace the file.")
        if self.split == "test":
            return [number for number in frames if number >= FIRST_TEST_FRAME]
        return self.held_out([number for number in frames if number < FIRST_TEST_FRAME])

    def list_views(self, frame: int) -> range:
        return range(3)

    def read_view(self, frame: int, view: int) -> ViewLabels:
        rows = self.rows[self.rows[:, 0] == frame]
        heads_m = np.column_stack([(rows[:, 2:4] - CENTRE) * (STEP_M, -STEP_M), rows[:, 4] / 1000])
        usual = self.root / f"image_frames/camera{list(_CALIBRATION)[view]}/frame_{frame:04d}.jpg"
        image = self.images[view].get(frame, usual)
        people, head_px = GroundPeople(heads_m), self.heads[view].get(image.name)
        return ViewLabels(
            image, self.cameras[view], self.ground, np.arange(len(rows)), people, head_px
        )
