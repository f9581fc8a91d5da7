# EarlyBird's detector (Teepe et al., WACV 2024 workshops), without its identity branch.
_base_ = "mvdetr.py"

model = dict(
    backbone=dict(type="TimmPyramid", strides=(4, 8, 16), out_indices=(1, 2, 3)),
    neck=dict(_delete_=True, type="SkipMerge"),
    image_head=dict(width=128, norm=True),
    fusion=dict(_delete_=True, type="VoxelFusion", views=5, heights_m=(1.75,), compress=(512, 512)),
    ground_neck=dict(type="GroundUNet"),
    head=dict(
        width=128,
        norm=True,
        sigma=1.5,
        weights=(10, 10),
        learn_weights=True,
        radius=0,
        threshold=0.4,
    ),
)
optim_wrapper = dict(
    optimizer=dict(lr=1e-3, weight_decay=0),
    paramwise_cfg=dict(backbone_lr_mult=1.0),
    accumulative_counts=8,
    clip_grad=dict(max_norm=0.5),
)
train_cfg = dict(max_epochs=50)
