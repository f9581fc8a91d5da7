optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="AdamW", lr=1e-5, weight_decay=1e-2, fused=True),
)
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=10 / 300)
train_cfg = dict(by_epoch=True, max_epochs=300, val_interval=1)
