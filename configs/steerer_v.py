# STEERER-V for two CPU cores: a light pretrained backbone, on simulated data made on first use.
# The paper's recipe (HRNet-W48, 300 epochs) is configs/volume/steerer_v_hrnet_w48.py.
# For the real dataset, add:  --cfg-options data_root=/path/to/anthropos_v
_base_ = [
    "_base_/images.py",
    "_base_/models/steerer_v_light.py",
    "_base_/datasets/anthropos_v.py",
    "_base_/schedules/short.py",
]

data_root = "simulate:demo"
data = dict(max_side=768)

train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(epoch_size=2400),
    dataset=dict(
        cache_mb=1000,
        pipeline=[
            dict(type="RandomZoomCrop", size=256, min_zoom=0.85, overshoot=0.3),
            dict(type="RandomFlip"),
            dict(type="RandomColour"),
        ],
    ),
)
val_evaluator = [dict(type="VolumeMetric")]

train_cfg = dict(max_epochs=5)
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
