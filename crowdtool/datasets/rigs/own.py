"""A user's own rig: rig.yaml, <split>/<camera>/<frame>.jpg and <split>/people.csv."""

import csv
import re
from pathlib import Path

import numpy as np

from crowdtool.datasets.rig_dataset import IMAGE_SUFFIXES, RigDataset, ViewLabels
from crowdtool.errors import InputError
from crowdtool.files import read_text
from crowdtool.geometry.rig import read_rig
from crowdtool.registry import DATASETS
from crowdtool.structures import GroundPeople

_COLUMNS = ("frame", "x_m", "y_m")
_LEEWAY_M = 1.0  # a person this far outside the area is on its edge; any further is a mistake


@DATASETS.register_module()
class OwnRig(RigDataset):
    """Images of one instant share the number that ends their names. A camera may miss a frame."""

    label_rule = "The truth is everyone listed in people.csv, hidden or not."
    how_to_get = "Lay the rig's folder out as docs/multi-view.md describes."

    def list_frames(self) -> list[int]:
        self.cameras, self.ground = read_rig(self.root / "rig.yaml", self.cell_m)
        folder = self.root / self.split
        self.images = {name: self.numbered(folder / name, IMAGE_SUFFIXES) for name in self.cameras}
        frames = sorted({number for images in self.images.values() for number in images})
        self.people = self._read_people(folder / "people.csv", frames)
        return frames

    def _read_people(self, path: Path, frames: list[int]) -> dict[int, GroundPeople]:
        lines = read_text(path, "table of people").splitlines()
        names = (re.split(r"[,;\t]", re.sub(r'[ "]', "", line.lower())) for line in lines)
        start, header = next(
            ((i, n) for i, n in enumerate(names) if set(n) >= set(_COLUMNS)), (0, [])
        )
        if not header:
            raise InputError(f"{path}: expected a header row with {', '.join(_COLUMNS)}.")
        separator = max(",;\t", key=lines[start].count)
        columns = [header.index(name) for name in (*_COLUMNS, "volume_l") if name in header]
        low = np.array(self.ground.origin) - _LEEWAY_M
        high = low + self.ground.extent[::-1] + 2 * _LEEWAY_M
        rows: dict[int, list[list[float]]] = {frame: [] for frame in frames}
        table = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
        for number, cells in enumerate(table, start=start + 2):
            if not "".join(cells).strip():
                continue
            try:
                if "".join(cells[len(header) :]).strip():
                    raise ValueError("more cells than the header has")
                frame, *values = (float(cells[i].replace(",", ".")) for i in columns)
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{path}, line {number}: expected a number in each column ({error})."
                ) from error
            if frame not in rows:
                raise InputError(
                    f"{path}, line {number}: no camera has an image of frame {frame:g}."
                )
            if not (low[0] <= values[0] <= high[0] and low[1] <= values[1] <= high[1]):
                raise InputError(
                    f"{path}, line {number}: {values[:2]} lies outside the rig's ground. "
                    "Positions are in metres; correct them, or widen `ground` in rig.yaml."
                )
            if not all(1 < litres < 500 for litres in values[2:]):
                raise InputError(f"{path}, line {number}: volume_l should be in litres.")
            rows[int(frame)].append(values)
        people = {}
        for frame, found in rows.items():
            array = np.reshape(found, (-1, len(columns) - 1))
            feet_m = np.column_stack([array[:, :2], np.full(len(array), self.ground.elevation_m)])
            people[frame] = GroundPeople(feet_m, array[:, 2] if "volume_l" in header else None)
        return people

    def list_views(self, frame: int) -> list[str]:
        return [name for name, images in self.images.items() if frame in images]

    def read_view(self, frame: int, view: str) -> ViewLabels:
        people, image = self.people[frame], self.images[view][frame]
        return ViewLabels(
            image, self.cameras[view], self.ground, np.arange(len(people)), people, None
        )
