"""Bad light, smoke, covers and a camera's own faults, with labels of what can still be seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.registry import TRANSFORMS
from crowdtool.simulation.rendering.conditions import CONDITIONS, with_grain
from crowdtool.structures import SIGHT_PX, CrowdSample, Obscured

# Shares of a head-sized detail's contrast that reach the picture.
_LOST, _BLIND, _CLEAR = 0.06, 0.1, 0.25


@lru_cache(maxsize=4)
def _probe(size: tuple[int, int]) -> np.ndarray:
    """A faint pattern whose spots are as large as small heads."""
    noise = np.random.default_rng(0).standard_normal(size, np.float32)
    spots = cv2.GaussianBlur(noise, (0, 0), 1.5) - cv2.GaussianBlur(noise, (0, 0), 4)
    return spots * np.float32(10 / spots.std())


def _cell_means(values: np.ndarray) -> np.ndarray:
    rows, cols = Grid(values.shape[:2], SIGHT_PX).size
    return cv2.resize(values, (cols, rows), interpolation=cv2.INTER_AREA)


def contrast_kept(
    image: np.ndarray, spoil: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The spoilt image, and for each cell how much of a small detail's contrast would survive.

    It is measured by spoiling the image again with a pattern added, so it holds on empty floor too.
    """
    probe, clean = _probe(image.shape[:2]), image.astype(np.float32)
    marked = (clean + cv2.merge([probe] * 3)).clip(0, 255)
    spoilt, probed = (spoil(x).clip(0, 255) for x in (clean, marked))
    response = cv2.transform(probed - spoilt, np.full((1, 3), 1 / 3))
    kept, given = (cv2.GaussianBlur(_cell_means(probe * x), (3, 3), 0.6) for x in (response, probe))
    return spoilt, kept / given


@TRANSFORMS.register_module()
class RandomCondition:
    """Now and then applies one of the simulator's camera conditions, at any severity.

    Heads of which nothing is left stop counting. Put it after every transform that moves pixels.

    Args:
        names: the conditions to draw from. By default, all of them.
        worst: the greatest severity, up to 1.
    """

    def __init__(
        self, probability: float = 0.15, names: Sequence[str] | None = None, worst: float = 1.0
    ) -> None:
        self.probability, self.worst = probability, worst
        self.names = [check_choice("condition", name, CONDITIONS) for name in names or CONDITIONS]

    def __call__(self, sample: CrowdSample, rng: np.random.Generator) -> CrowdSample:
        image, people = sample.image, sample.people
        padding = _cell_means(image).max(2) == 0
        kept = np.ones(padding.shape, np.float32)
        if rng.random() < self.probability:
            condition = CONDITIONS[self.names[rng.integers(len(self.names))]]
            severity, layout = self.worst * rng.random(), rng.integers(2**63)
            spoilt, kept = contrast_kept(
                image, lambda x: condition.apply(x, severity, np.random.default_rng(layout))
            )
            image = with_grain(spoilt, rng.random() * condition.noise, rng)
        if people is None:
            return replace(sample, image=image)
        cols, rows = (people.head_px // SIGHT_PX).clip(0, np.subtract(kept.shape[::-1], 1)).T
        lost = kept[rows.astype(int), cols.astype(int)] < _LOST
        sight = np.where(padding, np.nan, ((kept - _BLIND) / (_CLEAR - _BLIND)).clip(0, 1))
        obscured = Obscured(sight, people.head_px[lost & people.head_visible])
        return replace(sample, image=image, people=replace(people[~lost], obscured=obscured))
