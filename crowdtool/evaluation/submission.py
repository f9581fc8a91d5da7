"""Predictions in the text formats that benchmarks' own evaluators read."""

import re
from pathlib import Path

import numpy as np

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.io.files import write_text

FORMATS = ("nwpu-counts", "nwpu-points", "mvdet")
FILE = "submission.txt"
MVDET_STEP_M = 0.025


def whole_pixels(points_px: np.ndarray) -> np.ndarray:
    # By way of the two decimals that `predict` stores, so that it and `test` write the same.
    return points_px.round(2).round().astype(int)


class Submission:
    """Gathers the lines of one of `FORMATS`, by the number of the image or frame.

    Args:
        mirrored: for "mvdet", y is counted from the ground's far side, as in MultiviewX.
    """

    def __init__(self, kind: str, mirrored: bool = False) -> None:
        self.kind, self.mirrored = check_choice("format", kind, FORMATS), mirrored
        self.entries: dict[int, tuple[str, str]] = {}  # the source, and its lines

    def number(self, source: str, frame: int | None, is_rig: bool) -> int:
        """That of the frame, or else the one that ends the file's name."""
        if is_rig != (self.kind == "mvdet"):
            wanted = "single images, not rigs" if is_rig else "rigs, not single images"
            raise InputError(f"The format {self.kind} is for {wanted}.")
        if frame is None:
            if not (digits := re.search(r"\d+$", Path(source).stem)):
                raise InputError(
                    f"{source}: a submission knows an image by the number that ends its name, and "
                    "this one has none. Rename the file, or leave it out."
                )
            frame = int(digits[0])
        self._check_free(frame, source)
        return frame

    def _check_free(self, number: int, source: str) -> None:
        if (other := self.entries.get(number, [source])[0]) != source:
            raise InputError(
                f"{other} and {source} both have the number {number}, and a submission has room "
                "for one of them. Use one folder, scene or choice of views at a time."
            )

    def add(
        self,
        number: int,
        source: str,
        count: float | None,
        points: np.ndarray | list[list[float]] | None,
        ground: Grid | None = None,
    ) -> None:
        """`points` are pixels of the image file, or metres on `ground`."""
        needed, what = (count, "count") if self.kind == "nwpu-counts" else (points, "locate")
        if needed is None:
            raise InputError(f"This model does not {what} people, which {self.kind} needs.")
        if self.kind == "nwpu-counts":
            lines = [f"{count:z.4f}"]
        elif ground is None:
            at = whole_pixels(np.reshape(needed, (-1, 2)))
            lines = [" ".join(map(str, [len(at), *at.ravel().tolist()]))]
        else:
            x, y = (np.reshape(needed, (-1, 2)) - ground.origin).T
            at = np.column_stack([x, ground.extent[0] - y if self.mirrored else y]) / MVDET_STEP_M
            lines = [f"{x} {y}" for x, y in at.round().astype(int).tolist()]
        self.entries[number] = source, "".join(f"{number} {line}\n" for line in lines)

    def join(self, other: Submission) -> None:
        """Take in what another process has gathered."""
        for number, entry in other.entries.items():
            self._check_free(number, entry[0])
            self.entries[number] = entry

    def write(self, folder: Path) -> Path:
        write_text(folder / FILE, "".join(self.entries[n][1] for n in sorted(self.entries)))
        return folder / FILE
