"""A transform is called with a sample and a NumPy generator, and returns a new sample."""

from crowdtool.datasets.transforms.bodies import CutBodies
from crowdtool.datasets.transforms.conditions import RandomCondition
from crowdtool.datasets.transforms.from_mmcv import MMCVTransform, build_transform
from crowdtool.datasets.transforms.geometric import (
    RandomFlip,
    RandomTurn,
    RandomZoomCrop,
    RandomZoomShift,
)
from crowdtool.datasets.transforms.photometric import (
    RandomBlank,
    RandomColour,
    RandomDegrade,
    RandomGrey,
    RandomRuin,
)
from crowdtool.datasets.transforms.rig import (
    EachView,
    RandomCameraError,
    RandomGroundFlip,
    RandomGroundPatches,
    RandomOccluders,
)

__all__ = [
    "CutBodies",
    "EachView",
    "MMCVTransform",
    "RandomBlank",
    "RandomCameraError",
    "RandomColour",
    "RandomCondition",
    "RandomDegrade",
    "RandomFlip",
    "RandomGrey",
    "RandomGroundFlip",
    "RandomGroundPatches",
    "RandomOccluders",
    "RandomRuin",
    "RandomTurn",
    "RandomZoomCrop",
    "RandomZoomShift",
    "build_transform",
]
