"""A transform is called with a sample and a NumPy generator, and returns a new sample."""

from crowdtool.datasets.transforms.geometric import RandomFlip, RandomZoomCrop
from crowdtool.datasets.transforms.photometric import RandomColour
from crowdtool.datasets.transforms.rig import EachView, RandomGroundFlip, RandomGroundPatches

__all__ = [
    "EachView",
    "RandomColour",
    "RandomFlip",
    "RandomGroundFlip",
    "RandomGroundPatches",
    "RandomZoomCrop",
]
