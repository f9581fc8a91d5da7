# Adaptation starts from `load_from` and keeps its last step. Choosing a checkpoint on target
# labels would spend more of them than the run claims to.
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="AdamW", lr=4e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(backbone_lr_mult=0.25),
    clip_grad=dict(max_norm=20.0),
)
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=0.04)
train_cfg = dict(by_epoch=True, max_epochs=1, val_interval=1)
labelled = dict(share=1.0)
