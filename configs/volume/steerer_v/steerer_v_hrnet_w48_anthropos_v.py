# STEERER-V as published (ANTHROPOS-V, WACV 2025): volume spread over each body's keypoints.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../counting/steerer/_model.py",
    "../../_base_/datasets/anthropos_v.py",
    "../../_base_/schedules/adamw_cosine.py",
]

model = dict(head=dict(codec=dict(quantity="part_volume")))
crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=0.5), dict(type="RandomFlip")]
)
train_dataloader = dict(
    batch_size=16,
    dataset=dict(_base_.data, **crops, data_root=_base_.data_root, even_frames=True, max_side=1280),
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
optim_wrapper = dict(optimizer=dict(lr=8e-6))
param_scheduler = dict(warmup=1 / 300)
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
