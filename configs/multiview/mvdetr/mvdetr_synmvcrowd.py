# MVDeTr (Hou and Zheng, ACM MM 2021), with the 64-wide heads that give Table 10's size.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
    "../baseline/_model.py",
]

model = dict(
    neck=dict(type="FeaturePyramid", channels=128, kernel=0),
    image_head=dict(_delete_=True, type="CentreHead", width=64, sigma=10 / 12, boxes="foot"),
    view_neck=None,
    fusion=dict(_delete_=True, type="ShadowTransformer", views=5, height_m=1.75),
    head=dict(_delete_=True, type="CentreHead", width=64, radius=0.5, threshold=0.6),
)
_each = dict(type="EachView", transforms=[dict(type="RandomFlip"), dict(type="RandomZoomShift")])
train_dataloader = dict(dataset=dict(pipeline=[_each, dict(type="RandomGroundPatches")]))
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(_delete_=True, type="Adam", lr=5e-4, weight_decay=1e-4),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
)
param_scheduler = dict(warmup=0.3)
train_cfg = dict(max_epochs=10, val_interval=1)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
