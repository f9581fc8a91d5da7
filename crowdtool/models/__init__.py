from crowdtool.models.backbones.grey import FCN7, MultiColumn
from crowdtool.models.backbones.shared import SharedFinder
from crowdtool.models.backbones.timm_pyramid import (
    DilatedResNet,
    HRNetPyramid,
    TimmPyramid,
    VGGPyramid,
)
from crowdtool.models.body_reader import BodyReader
from crowdtool.models.codec import DensityCodec
from crowdtool.models.estimators.domain_adapter import DomainAdapter
from crowdtool.models.estimators.image import ImageEstimator
from crowdtool.models.estimators.mesh import MeshEstimator
from crowdtool.models.estimators.multi_view import MultiViewEstimator
from crowdtool.models.estimators.people import PeopleEstimator
from crowdtool.models.fusion.camera_selection import CameraSelection
from crowdtool.models.fusion.columns import ColumnFusion
from crowdtool.models.fusion.projection import GroundProjection
from crowdtool.models.fusion.scale_selection import ScaleSelection
from crowdtool.models.fusion.shadow_transformer import ShadowTransformer
from crowdtool.models.fusion.stacked import StackedHomographies, StackedViews
from crowdtool.models.fusion.view_contribution import ViewContribution
from crowdtool.models.fusion.volume_transformer import VolumeTransformer
from crowdtool.models.fusion.voxels import VoxelFusion
from crowdtool.models.heads.centres import CentreHead
from crowdtool.models.heads.cltr import QueryPointHead
from crowdtool.models.heads.density import DensityHead
from crowdtool.models.heads.discriminators import FlatDiscriminator, PatchDiscriminator
from crowdtool.models.heads.gauge import GaugeHead
from crowdtool.models.heads.ground import GroundHead
from crowdtool.models.heads.head_foot import HeadFootHead
from crowdtool.models.heads.mesh import CliffRegressor, RefitRegressor
from crowdtool.models.heads.p2pnet import AnchorPointHead
from crowdtool.models.heads.people import PeopleHead
from crowdtool.models.heads.steerer import SteererHead
from crowdtool.models.heads.volume_branch import VolumeBranchHead
from crowdtool.models.heads.voxels import VoxelHead
from crowdtool.models.losses.bayesian import BayesianLoss
from crowdtool.models.losses.density import (
    DensityMSELoss,
    GeneralizedLoss,
    MahalanobisOTLoss,
    UnbalancedOTLoss,
)
from crowdtool.models.losses.dm_count import DMCountLoss
from crowdtool.models.losses.focal_set import FocalSetLoss
from crowdtool.models.losses.mesh import MeshLoss
from crowdtool.models.losses.noisy import NoisyLoss
from crowdtool.models.losses.point_set import PointSetLoss
from crowdtool.models.losses.region_contrast import RegionContrastLoss
from crowdtool.models.losses.selective_inheritance import SelectiveInheritanceLoss
from crowdtool.models.mmdet_parts import MMDetBackbone, MMDetDetector
from crowdtool.models.necks.chain import Chain
from crowdtool.models.necks.deformable_conv import DeformableConv
from crowdtool.models.necks.enlarge import Enlarge
from crowdtool.models.necks.feature_pyramid import FeaturePyramid
from crowdtool.models.necks.graph_attention import GraphAttention
from crowdtool.models.necks.pyramid_merge import PyramidMerge
from crowdtool.models.necks.region_attention import RegionAttention
from crowdtool.models.necks.selective_inheritance import SelectiveInheritanceNeck
from crowdtool.models.necks.skip_merge import GroundUNet, SkipMerge
from crowdtool.models.necks.spatial_selection import SpatialSelection
from crowdtool.models.necks.top_down import TopDown
from crowdtool.models.peaks import BasinPeaks, MassPeaks, RelativePeaks
from crowdtool.models.preprocessor import ImagePreprocessor

__all__ = [
    "FCN7",
    "AnchorPointHead",
    "BasinPeaks",
    "BayesianLoss",
    "BodyReader",
    "CameraSelection",
    "CentreHead",
    "Chain",
    "CliffRegressor",
    "ColumnFusion",
    "DMCountLoss",
    "DeformableConv",
    "DensityCodec",
    "DensityHead",
    "DensityMSELoss",
    "DilatedResNet",
    "DomainAdapter",
    "Enlarge",
    "FeaturePyramid",
    "FlatDiscriminator",
    "FocalSetLoss",
    "GaugeHead",
    "GeneralizedLoss",
    "GraphAttention",
    "GroundHead",
    "GroundProjection",
    "GroundUNet",
    "HRNetPyramid",
    "HeadFootHead",
    "ImageEstimator",
    "ImagePreprocessor",
    "MMDetBackbone",
    "MMDetDetector",
    "MahalanobisOTLoss",
    "MassPeaks",
    "MeshEstimator",
    "MeshLoss",
    "MultiColumn",
    "MultiViewEstimator",
    "NoisyLoss",
    "PatchDiscriminator",
    "PeopleEstimator",
    "PeopleHead",
    "PointSetLoss",
    "PyramidMerge",
    "QueryPointHead",
    "RefitRegressor",
    "RegionAttention",
    "RegionContrastLoss",
    "RelativePeaks",
    "ScaleSelection",
    "SelectiveInheritanceLoss",
    "SelectiveInheritanceNeck",
    "ShadowTransformer",
    "SharedFinder",
    "SkipMerge",
    "SpatialSelection",
    "StackedHomographies",
    "StackedViews",
    "SteererHead",
    "TimmPyramid",
    "TopDown",
    "UnbalancedOTLoss",
    "VGGPyramid",
    "ViewContribution",
    "VolumeBranchHead",
    "VolumeTransformer",
    "VoxelFusion",
    "VoxelHead",
]
