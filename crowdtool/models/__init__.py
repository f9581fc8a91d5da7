from crowdtool.models.backbones.timm_pyramid import (
    DilatedResNet,
    HRNetPyramid,
    TimmPyramid,
    VGGPyramid,
)
from crowdtool.models.codec import DensityCodec
from crowdtool.models.estimators.domain_adapter import DomainAdapter
from crowdtool.models.estimators.image import ImageEstimator
from crowdtool.models.estimators.multi_view import MultiViewEstimator
from crowdtool.models.heads.density import DensityHead
from crowdtool.models.heads.discriminators import FlatDiscriminator, PatchDiscriminator
from crowdtool.models.heads.gauge import GaugeHead
from crowdtool.models.heads.steerer import SteererHead
from crowdtool.models.losses.density import DensityMSELoss, UnbalancedOTLoss
from crowdtool.models.losses.selective_inheritance import SelectiveInheritanceLoss
from crowdtool.models.necks.column_fusion import ColumnFusion
from crowdtool.models.necks.ground_projection import GroundProjection
from crowdtool.models.necks.pyramid_merge import PyramidMerge
from crowdtool.models.necks.selective_inheritance import SelectiveInheritanceNeck
from crowdtool.models.necks.spatial_selection import SpatialSelection
from crowdtool.models.necks.top_down import TopDown
from crowdtool.models.peaks import MassPeaks, RelativePeaks
from crowdtool.models.preprocessor import ImagePreprocessor

__all__ = [
    "ColumnFusion",
    "DensityCodec",
    "DensityHead",
    "DensityMSELoss",
    "DilatedResNet",
    "DomainAdapter",
    "FlatDiscriminator",
    "GaugeHead",
    "GroundProjection",
    "HRNetPyramid",
    "ImageEstimator",
    "ImagePreprocessor",
    "MassPeaks",
    "MultiViewEstimator",
    "PatchDiscriminator",
    "PyramidMerge",
    "RelativePeaks",
    "SelectiveInheritanceLoss",
    "SelectiveInheritanceNeck",
    "SpatialSelection",
    "SteererHead",
    "TimmPyramid",
    "TopDown",
    "UnbalancedOTLoss",
    "VGGPyramid",
]
