from crowdtool.datasets.anthropos import AnthroposV
from crowdtool.datasets.image_dataset import ImageDataset
from crowdtool.datasets.mixed import Mixed
from crowdtool.datasets.own_images import OwnImages
from crowdtool.datasets.rendered import RenderedImages, RenderedRigs
from crowdtool.datasets.rig_dataset import RigDataset
from crowdtool.datasets.rigs.citystreet import CityStreet
from crowdtool.datasets.rigs.own import OwnRig
from crowdtool.datasets.rigs.pets import PETS2009
from crowdtool.datasets.rigs.synmvcrowd import CVCS, SynMVCrowd
from crowdtool.datasets.rigs.wildtrack import MultiviewX, Terrace, Wildtrack
from crowdtool.datasets.sampler import SeededSampler
from crowdtool.datasets.shanghaitech import ShanghaiTech

__all__ = [
    "CVCS",
    "PETS2009",
    "AnthroposV",
    "CityStreet",
    "ImageDataset",
    "Mixed",
    "MultiviewX",
    "OwnImages",
    "OwnRig",
    "RenderedImages",
    "RenderedRigs",
    "RigDataset",
    "SeededSampler",
    "ShanghaiTech",
    "SynMVCrowd",
    "Terrace",
    "Wildtrack",
]
