# CVCS's backbone model (Zhang et al., CVPR 2021): the maximum over views, and CSRNet's decoder.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
    "../baseline/_model.py",
]

model = dict(
    backbone=dict(type="TimmPyramid", name="vgg16.tv_in1k", strides=(4,), out_indices=(2,)),
    image_head=None,
    view_neck=None,
    head=dict(
        widths=(512, 512, 256, 128, 64),
        dilations=(2,) * 5,
        out_kernel=1,
        activation="none",
        loss=dict(type="DensityMSELoss"),
        peaks=None,
    ),
)
val_evaluator = test_evaluator = [dict(type="CountMetric")]
default_hooks = dict(checkpoint=dict(metric="count/mae", higher_is_better=False))
