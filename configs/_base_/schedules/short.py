# Minutes of training from ImageNet weights. At the full rate the backbone would soon forget them.
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="AdamW", lr=2e-3, weight_decay=1e-2, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
)
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=0.05)
train_cfg = dict(by_epoch=True, max_epochs=5, val_interval=1)
custom_hooks = [dict(type="FreezeNormHook", share=0.25)]
