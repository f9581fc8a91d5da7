# STEERER as published, on UCF-QNRF.
_base_ = ["_recipe.py", "../../_base_/datasets/qnrf.py"]

model = dict(head=dict(peak_threshold=0.15))
data = dict(_base_.data, max_side=3072, short_side=(768, 100_000))
optim_wrapper = dict(optimizer=dict(lr=1e-4, weight_decay=1e-4))
param_scheduler = dict(warmup=10 / 800)
train_cfg = dict(max_epochs=800)
train_dataloader = dict(dataset=dict(data, **_base_.crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=_base_.data_root))
