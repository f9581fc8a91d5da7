from crowdtool.datasets.anthropos import AnthroposV
from crowdtool.datasets.base import ImageDataset
from crowdtool.datasets.sampler import SeededSampler
from crowdtool.datasets.shanghaitech import ShanghaiTech

__all__ = ["AnthroposV", "ImageDataset", "SeededSampler", "ShanghaiTech"]
