# STEERER-V as published (ANTHROPOS-V, WACV 2025): volume spread over each body's keypoints.
_base_ = ["../_base_/methods/steerer.py", "../_base_/datasets/anthropos_v.py"]

model = dict(head=dict(codec=dict(quantity="part_volume")))
crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=0.5), dict(type="RandomFlip")]
)
train_dataloader = dict(batch_size=16, dataset=dict(even_frames=True, max_side=1280))
optim_wrapper = dict(optimizer=dict(lr=8e-6))
param_scheduler = dict(warmup=1 / 300)
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
