# MVMS (Zhang and Chan, CVPR 2019).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
]

_head = dict(
    type="DensityHead",
    widths=(64, 32),
    kernel=5,
    out_kernel=5,
    out_bias=True,
    activation="relu",
    density_scale=1000.0,
    codec=dict(type="DensityCodec", quantity="count", sigma=3.0),
    loss=dict(type="DensityMSELoss"),
)
model = dict(
    type="MultiViewEstimator",
    backbone=dict(type="FCN7"),
    image_scales=3,
    image_head=_head,
    fusion=dict(type="ScaleSelection", views=5),
    head=_head,
)
val_evaluator = test_evaluator = [dict(type="CountMetric")]
default_hooks = dict(checkpoint=dict(higher_is_better=False))
