_base_ = "adamw_cosine.py"

optim_wrapper = dict(
    optimizer=dict(lr=1.5e-3, weight_decay=0.05),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
    clip_grad=dict(max_norm=20.0),
)
param_scheduler = dict(warmup=0.04)
