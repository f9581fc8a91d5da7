# A few hundred steps from ImageNet weights, with one validation at the end.
_base_ = "adamw_cosine.py"

optim_wrapper = dict(
    optimizer=dict(lr=1.5e-3),
    paramwise_cfg=dict(backbone_lr_mult=0.15),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = dict(warmup=0.05)
train_cfg = dict(val_interval=1000)
