# EarlyBird's detector (Teepe et al., WACV 2024 workshops), without its identity branch.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
    "../baseline/_model.py",
]

model = dict(
    backbone=dict(type="TimmPyramid", strides=(4, 8, 16), out_indices=(1, 2, 3)),
    neck=dict(type="SkipMerge"),
    image_head=dict(
        _delete_=True, type="CentreHead", width=128, sigma=10 / 12, boxes="foot", norm=True
    ),
    view_neck=None,
    fusion=dict(_delete_=True, type="VoxelFusion", views=5, heights_m=(1.75,), compress=(512, 512)),
    ground_neck=dict(type="GroundUNet"),
    head=dict(
        _delete_=True,
        type="CentreHead",
        width=128,
        norm=True,
        sigma=1.5,
        weights=(10, 10),
        learn_weights=True,
        radius=0,
        threshold=0.4,
    ),
)
_each = dict(type="EachView", transforms=[dict(type="RandomFlip"), dict(type="RandomZoomShift")])
train_dataloader = dict(dataset=dict(pipeline=[_each, dict(type="RandomGroundPatches")]))
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(_delete_=True, type="Adam", lr=1e-3, weight_decay=0),
    paramwise_cfg=dict(backbone_lr_mult=1.0),
    accumulative_counts=8,
    clip_grad=dict(max_norm=0.5),
)
param_scheduler = dict(warmup=0.3)
train_cfg = dict(max_epochs=50, val_interval=1)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
