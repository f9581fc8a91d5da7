"""A user's own rig: rig.yaml, <split>/<camera>/<frame>.jpg and <split>/people.csv."""

from pathlib import Path

import numpy as np

from crowdtool.datasets.rig_dataset import RigDataset, ViewLabels
from crowdtool.errors import InputError
from crowdtool.geometry.rig import read_rig
from crowdtool.io.alignment import read_calibrated
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.io.tables import numbers, read_table
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople

_COLUMNS: tuple[str, ...] = ("frame", "x_m", "y_m")
_LEEWAY_M = 1.0  # a person this far outside the area is on its edge; any further is a mistake


@DATASETS.register_module()
class OwnRig(RigDataset):
    """A folder of your own calibrated cameras' images, with people's positions.

    Images of one instant share the number that ends their names. A camera may miss a frame.
    """

    label_rule = "The truth is everyone listed in people.csv, hidden or not."
    how_to_get = "Lay the rig's folder out as docs/datasets.md describes."

    def list_frames(self) -> list[int]:
        self.cameras, self.ground = read_rig(self.root / "rig.yaml", self.cell_m)
        folder = self.root / self.split
        self.images = {name: self.numbered(folder / name, IMAGE_SUFFIXES) for name in self.cameras}
        frames = sorted({number for images in self.images.values() for number in images})
        self.people = self._read_people(folder / "people.csv", frames)
        return frames

    def _read_people(self, path: Path, frames: list[int]) -> dict[int, GroundPeople]:
        low = np.array(self.ground.origin) - _LEEWAY_M
        high = low + self.ground.extent[::-1] + 2 * _LEEWAY_M
        rows: dict[int, list[list[float]]] = {frame: [] for frame in frames}
        columns = _COLUMNS
        for where, row in read_table(path, "table of people", _COLUMNS):
            columns = (*_COLUMNS, "volume_l") if "volume_l" in row else _COLUMNS
            frame, *values = numbers(where, row, columns)
            if frame not in rows:
                raise InputError(f"{where}: no camera has an image of frame {frame:g}.")
            if not (low[0] <= values[0] <= high[0] and low[1] <= values[1] <= high[1]):
                raise InputError(
                    f"{where}: {values[:2]} lies outside the rig's ground. "
                    "Positions are in metres; correct them, or widen `ground` in rig.yaml."
                )
            if not all(1 < litres < 500 for litres in values[2:]):
                raise InputError(f"{where}: volume_l should be in litres.")
            rows[int(frame)].append(values)
        people = {}
        for frame, found in rows.items():
            array = np.reshape(found, (-1, len(columns) - 1))
            feet_m = np.column_stack([array[:, :2], np.full(len(array), self.ground.elevation_m)])
            people[frame] = GroundPeople(feet_m, array[:, 2] if "volume_l" in columns else None)
        return people

    def open_image(self, path: Path) -> np.ndarray:
        camera = self.cameras[path.parent.relative_to(self.root / self.split).as_posix()]
        return read_calibrated(path, camera.size, camera.upright)

    def list_views(self, frame: int) -> list[str]:
        return [name for name, images in self.images.items() if frame in images]

    def read_view(self, frame: int, view: str) -> ViewLabels:
        people, image = self.people[frame], self.images[view][frame]
        return ViewLabels(
            image, self.cameras[view], self.ground, np.arange(len(people)), people, None
        )
