from crowdtool.models.backbones.timm_pyramid import HRNetPyramid, TimmPyramid, VGGPyramid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.estimators.image import ImageEstimator
from crowdtool.models.heads.steerer import SteererHead
from crowdtool.models.losses.selective_inheritance import SelectiveInheritanceLoss
from crowdtool.models.necks.selective_inheritance import SelectiveInheritanceNeck
from crowdtool.models.preprocessor import ImagePreprocessor

__all__ = [
    "DensityCodec",
    "HRNetPyramid",
    "ImageEstimator",
    "ImagePreprocessor",
    "SelectiveInheritanceLoss",
    "SelectiveInheritanceNeck",
    "SteererHead",
    "TimmPyramid",
    "VGGPyramid",
]
