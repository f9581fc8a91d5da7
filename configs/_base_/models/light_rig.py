# What the light multi-view methods share: ConvNeXt-Atto, and squared error on every map.
_map = dict(
    type="DensityHead", activation="none", density_scale=10.0, loss=dict(type="DensityMSELoss")
)
model = dict(
    type="MultiViewEstimator",
    backbone=dict(
        type="TimmPyramid", name="convnext_atto.d2_in1k", strides=(4, 8, 16), out_indices=(0, 1, 2)
    ),
    neck=dict(type="FeaturePyramid", channels=16, norm=True),
    image_head=dict(
        _map,
        widths=(16,),
        out_kernel=1,
        codec=dict(type="DensityCodec", quantity="count", sigma=1.0),
    ),
    fusion=dict(type="GroundProjection", channels=32, heights_m=(1.55,)),
    head=dict(
        _map,
        widths=(32, 32),
        dilations=(1, 2),
        codec=dict(type="DensityCodec", quantity="count", sigma=1.25),
        peaks=dict(type="MassPeaks", threshold=None, radius=0.3),
    ),
)
