# STEERER-V as published (ANTHROPOS-V, WACV 2025): volume spread over each body's keypoints.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/steerer_hrnet_w48.py",
    "../_base_/datasets/anthropos_v.py",
    "../_base_/schedules/adamw_cosine.py",
]

model = dict(head=dict(codec=dict(quantity="part_volume")))
train_dataloader = dict(dataset=dict(even_frames=True))
optim_wrapper = dict(optimizer=dict(lr=8e-6))
param_scheduler = dict(warmup=1 / 300)
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
