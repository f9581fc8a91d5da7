# What the light single-image methods share: ConvNeXt-Atto cut off at stride 16, joined at stride 8.
model = dict(
    type="ImageEstimator",
    backbone=dict(
        type="TimmPyramid", name="convnext_atto.d2_in1k", strides=(8, 16), out_indices=(1, 2)
    ),
    neck=dict(type="FeaturePyramid", channels=48, norm=True),
    head=dict(
        type="DensityHead",
        widths=(32,),
        out_kernel=1,
        out_bias=True,
        density_scale=20.0,
        codec=dict(type="DensityCodec", quantity="count", sigma=1.0),
        loss=dict(type="BayesianLoss"),
        peaks=dict(type="HillPeaks"),
    ),
)
