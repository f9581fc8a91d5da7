from crowdtool.datasets.image_dataset import HeadDataset, ImageDataset
from crowdtool.datasets.images.anthropos import AnthroposV
from crowdtool.datasets.images.brt import BeijingBRT
from crowdtool.datasets.images.crowdhuman import CrowdHuman
from crowdtool.datasets.images.gcc import GCC
from crowdtool.datasets.images.jhu import JHU
from crowdtool.datasets.images.mall import Mall
from crowdtool.datasets.images.no_people import NoPeople
from crowdtool.datasets.images.nwpu import NWPU, SteererProcessed
from crowdtool.datasets.images.own import OwnImages
from crowdtool.datasets.images.scut import SCUTHead
from crowdtool.datasets.images.shanghaitech import ShanghaiTech
from crowdtool.datasets.images.threedpw import ThreeDPW
from crowdtool.datasets.images.ucf import QNRF, UCFCC50
from crowdtool.datasets.mixed import Mixed
from crowdtool.datasets.rendered import RenderedImages, RenderedRigs
from crowdtool.datasets.rig_dataset import RigDataset
from crowdtool.datasets.rig_views import RigViews
from crowdtool.datasets.rigs.citystreet import CityStreet
from crowdtool.datasets.rigs.own import OwnRig
from crowdtool.datasets.rigs.pets import PETS2009
from crowdtool.datasets.rigs.synmvcrowd import CVCS, SynMVCrowd
from crowdtool.datasets.rigs.wildtrack import MultiviewX, Terrace, Wildtrack
from crowdtool.datasets.sampler import SeededSampler

__all__ = [
    "CVCS",
    "GCC",
    "JHU",
    "NWPU",
    "PETS2009",
    "QNRF",
    "UCFCC50",
    "AnthroposV",
    "BeijingBRT",
    "CityStreet",
    "CrowdHuman",
    "HeadDataset",
    "ImageDataset",
    "Mall",
    "Mixed",
    "MultiviewX",
    "NoPeople",
    "OwnImages",
    "OwnRig",
    "RenderedImages",
    "RenderedRigs",
    "RigDataset",
    "RigViews",
    "SCUTHead",
    "SeededSampler",
    "ShanghaiTech",
    "SteererProcessed",
    "SynMVCrowd",
    "Terrace",
    "ThreeDPW",
    "Wildtrack",
]
