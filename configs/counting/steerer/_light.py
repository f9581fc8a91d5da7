# STEERER for a CPU: a small backbone, a narrow neck and head, and maps at stride 4 instead of 1.
model = dict(
    type="ImageEstimator",
    bn_momentum=0.02,
    backbone=dict(type="TimmPyramid", name="convnext_atto.d2_in1k"),
    neck=dict(type="SelectiveInheritanceNeck", channels=32),
    head=dict(
        type="SteererHead",
        widths=(24, 16, 16),
        upsample=(1, 1),
        batch_norm=False,
        codec=dict(type="DensityCodec", quantity="count", sigma=2.0),
        loss=dict(type="SelectiveInheritanceLoss", region_cells=32),
    ),
)
