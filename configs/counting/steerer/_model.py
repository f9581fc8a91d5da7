# STEERER's published network, on HRNet-W48.
model = dict(
    type="ImageEstimator",
    backbone=dict(type="HRNetPyramid", name="hrnet_w48.ms_in1k"),
    neck=dict(type="SelectiveInheritanceNeck", channels=96),
    head=dict(
        type="SteererHead",
        codec=dict(type="DensityCodec", quantity="count", sigma=4.0, radius=7, snap=True),
        loss=dict(type="SelectiveInheritanceLoss", region_cells=256),
    ),
)
