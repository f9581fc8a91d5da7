optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="AdamW", lr=1.5e-3, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
    clip_grad=dict(max_norm=20.0),
)
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=0.04)
train_cfg = dict(by_epoch=True, max_epochs=300, val_interval=1)
