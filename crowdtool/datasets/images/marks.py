"""What a user marked on one image, and whether that accounts for everyone in it."""

import re
import unicodedata
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

EMPTY = "empty"  # the label with which a user says that no one is in an image
_PERSON = re.compile(
    r"(?<![a-z])(person|people|pedestrian|human|head|face|body|man|men|woman|women|child|children"
    r"|adult)s?(?![a-z])"
)
_MANY = re.compile(r"crowd|ignore|group")


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().casefold()


class Shape(NamedTuple):
    """A mark that gives no head's position."""

    label: str
    why: str  # ends a sentence that starts with the label
    outline_px: np.ndarray | None = None  # (N, 2), if it may surround a head that is clicked too

    def holds_one_of(self, points_px: np.ndarray) -> bool:
        if self.outline_px is None or not len(self.outline_px):
            return False
        low, high = self.outline_px.min(0), self.outline_px.max(0)
        return bool(((low <= points_px) & (points_px <= high)).all(1).any())


@dataclass
class Clicks:
    image: str  # as the file names it
    size: tuple[int, int] | None  # the height and width at which it was labelled, if stated
    points: list[tuple[str, float, float]] = field(default_factory=list)  # label, x, y
    shapes: list[Shape] = field(default_factory=list)
    said_empty: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.image, str):
            raise ValueError(f"an image's name should be text, but is {self.image!r}")

    def add_point(self, label: str, x: float, y: float) -> None:
        if (label := label_key(label)) == EMPTY:
            self.said_empty = True
        else:
            self.points.append((label, x, y))

    def add_shape(self, shape: Shape) -> None:
        if (label := label_key(shape.label)) == EMPTY:
            self.said_empty = True
        else:
            self.shapes.append(shape._replace(label=label))

    def heads_px(self, labels: Set[str]) -> np.ndarray:
        return np.reshape([at for label, *at in self.points if label in labels], (-1, 2))

    def why_incomplete(self, labels: Set[str], unmarked_are_empty: bool) -> str | None:
        """Why the points with these labels may not be all the people, so that it is not learnt."""
        heads_px = self.heads_px(labels)
        if "" not in labels and any(not label for label, _, _ in self.points):
            return "a point has no label"
        drawn: dict[str, int] = {}
        for shape in self.shapes:
            if _MANY.search(shape.label):
                return f"an area is labelled '{shape.label}'"
            if shape.label in labels or _PERSON.search(shape.label):
                drawn[shape.label] = drawn.get(shape.label, 0) + 1
                if drawn[shape.label] > len(heads_px) or not shape.holds_one_of(heads_px):
                    return f"a '{shape.label}' {shape.why}, and its head is not clicked"
        if self.said_empty:
            return "it is marked as empty, but has heads" if len(heads_px) else None
        if not len(heads_px) and not unmarked_are_empty:
            return f"no head is clicked, and it is not marked '{EMPTY}'"
        return None
