# STEERER as published, on JHU-CROWD++.
_base_ = ["_recipe.py", "../../_base_/datasets/jhu.py"]

model = dict(head=dict(peak_threshold=0.1))
data = dict(_base_.data, max_side=None, short_side=(768, 100_000))
crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=0.75), dict(type="RandomFlip")]
)
optim_wrapper = dict(optimizer=dict(lr=1e-5, weight_decay=1e-4))
param_scheduler = dict(warmup=10 / 1000)
train_cfg = dict(max_epochs=1000)
train_dataloader = dict(dataset=dict(data, **crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=_base_.data_root))
