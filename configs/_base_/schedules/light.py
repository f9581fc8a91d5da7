# A few hundred steps from ImageNet weights, with one validation at the end.
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="AdamW", lr=1.5e-3, weight_decay=1e-2, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.15),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=0.05)
train_cfg = dict(by_epoch=True, max_epochs=4, val_interval=1000)
