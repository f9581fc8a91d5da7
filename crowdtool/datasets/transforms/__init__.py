"""A transform is called with a sample and a NumPy generator, and returns a new sample."""

from crowdtool.datasets.transforms.geometric import RandomFlip, RandomZoomCrop, RandomZoomShift
from crowdtool.datasets.transforms.photometric import (
    RandomBlank,
    RandomColour,
    RandomDegrade,
    RandomGrey,
)
from crowdtool.datasets.transforms.rig import (
    EachView,
    RandomGroundFlip,
    RandomGroundPatches,
    RandomOccluders,
)

__all__ = [
    "EachView",
    "RandomBlank",
    "RandomColour",
    "RandomDegrade",
    "RandomFlip",
    "RandomGrey",
    "RandomGroundFlip",
    "RandomGroundPatches",
    "RandomOccluders",
    "RandomZoomCrop",
    "RandomZoomShift",
]
