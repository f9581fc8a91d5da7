# A light box detector, and CLIFF's regressor on small crops.
_backbone = dict(
    type="TimmPyramid", name="convnext_atto.d2_in1k", strides=(8, 16), out_indices=(1, 2)
)
model = dict(
    type="MeshEstimator",
    detector=dict(
        type="ImageEstimator",
        backbone=_backbone,
        neck=dict(type="FeaturePyramid", channels=48, norm=True),
        head=dict(
            type="CentreHead",
            width=24,
            sigma=0.7,
            boxes="body",
            weights=(1, 0.2, 0.5),
            threshold=None,
        ),
    ),
    crop=(64, 48),
    people=12,
    backbone=_backbone,
    neck=dict(type="FeaturePyramid", channels=64, outputs=2, norm=True),
    regressor=dict(type="CliffRegressor", width=128, dropout=0.0),
    # With the papers' terms alone, a short run hardly learns shape.
    loss=dict(type="MeshLoss", scale=1.0, volume=1.0),
)
