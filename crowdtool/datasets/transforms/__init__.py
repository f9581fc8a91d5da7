"""A transform is called with a sample and a NumPy generator, and returns a new sample."""

from crowdtool.datasets.transforms.geometric import RandomFlip, RandomZoomCrop
from crowdtool.datasets.transforms.photometric import RandomColour

__all__ = ["RandomColour", "RandomFlip", "RandomZoomCrop"]
