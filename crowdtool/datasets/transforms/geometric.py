"""Transforms that move points with the pixels and never change a point's amount."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from crowdtool.registry import TRANSFORMS
from crowdtool.structures import CrowdSample, People


def cut_down(sample: CrowdSample, whole_px: int) -> CrowdSample:
    """The labels of a window from an image whose short side was `whole_px`."""
    if (people := sample.people) is not None:
        people = replace(people, uncropped_side_px=people.uncropped_side_px or whole_px)
        people = people.within(sample.size)
    return replace(sample, people=people, human_num=None)


def crop(sample: CrowdSample, left: int, top: int, side: int) -> CrowdSample:
    """A square window, padded with black where it passes the bottom or the right."""
    image = sample.image[top : top + side, left : left + side]
    short_y, short_x = side - image.shape[0], side - image.shape[1]
    if short_y or short_x:
        image = cv2.copyMakeBorder(image, 0, short_y, 0, short_x, cv2.BORDER_CONSTANT, value=0)
    return cut_down(sample.moved(image, np.ones(2), -np.array([left, top])), min(sample.size))


@TRANSFORMS.register_module()
class RandomZoomCrop:
    """Cuts a window of side `size` / zoom and resizes it to `size`.

    As in STEERER, the zoom is one of `min_zoom`, `min_zoom` + 0.05, ..., 0.95 or the reciprocal
    of one. With `max_zoom`, it is any such step up to that. A `min_zoom` of 1 only crops.

    Small windows seldom touch the image's border, which is where distant, dense crowds are. With
    `overshoot`, a window is drawn up to that fraction of its side beyond the border and pushed
    back in, which evens out how often each pixel is seen.
    """

    def __init__(
        self,
        size: int,
        min_zoom: float = 0.5,
        overshoot: float = 0.0,
        max_zoom: float | None = None,
    ) -> None:
        self.overshoot = overshoot
        steps = np.arange(min_zoom, 0.999, 0.05).tolist() or [1.0]
        self.size, self.zooms = size, [*steps, *(1 / step for step in steps)]
        if max_zoom is not None:
            self.zooms = np.arange(min_zoom, max_zoom + 0.001, 0.05).tolist()

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        side = round(self.size / self.zooms[rng.integers(len(self.zooms))])
        room, beyond = np.maximum(np.array(sample.size) - side, 0), round(self.overshoot * side)
        top, left = rng.integers(-beyond, room + beyond + 1).clip(0, room).tolist()
        return crop(sample, left, top, side).resized(self.size / side)


@TRANSFORMS.register_module()
class RandomFlip:
    """Mirrors left and right. Keypoints keep their order."""

    def __init__(self, probability: float = 0.5) -> None:
        self.probability = probability

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if rng.random() >= self.probability:
            return sample
        # A hair less than the width, so that x = 0 stays inside the half-open window.
        shift_px = np.array([sample.size[1] - 1e-9, 0])
        return sample.moved(cv2.flip(sample.image, 1), np.array([-1, 1]), shift_px)


@TRANSFORMS.register_module()
class RandomTurn:
    """Now and then lays the image on its side or turns it over. Only heads stay labelled."""

    def __init__(self, probability: float = 0.03) -> None:
        self.probability = probability

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        if rng.random() >= self.probability:
            return sample
        image, head_px = sample.image, sample.labels.head_px[sample.labels.head_visible]
        for _ in range(rng.integers(1, 4)):
            head_px = np.column_stack([head_px[:, 1], image.shape[1] - 1e-9 - head_px[:, 0]])
            image = cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE)
        people = People.of_heads(head_px, crops=sample.labels.crops)
        return replace(sample, image=image, people=people, camera=None)


@TRANSFORMS.register_module()
class RandomZoomShift:
    """MVDeTr's: zooms about the middle and shifts by a share of the size, which stays."""

    def __init__(self, zoom: Sequence[float] = (0.6, 1.4), shift: float = 0.2) -> None:
        self.zoom, self.shift = zoom, shift

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        zoom, size = rng.uniform(self.zoom[0], self.zoom[1]), np.array(sample.size[::-1])
        shift_px = size * ((1 - zoom) / 2 + rng.uniform(-self.shift, self.shift, 2))
        # OpenCV's pixel centres are whole numbers.
        move = np.column_stack([zoom * np.eye(2), shift_px + (zoom - 1) / 2])
        sample = sample.moved(
            cv2.warpAffine(sample.image, move, size.tolist()), np.full(2, zoom), shift_px
        )
        return replace(sample, people=sample.people and sample.people.within(sample.size))
