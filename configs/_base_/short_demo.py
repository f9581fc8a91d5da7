# The data and budget of steerer_v.py: 1,500 steps of eight 256 x 256 simulated crops.
_base_ = ["runtime.py", "images.py", "datasets/anthropos_v.py", "schedules/short.py"]

data_root = "simulate:demo"
data = dict(_base_.data, max_side=768)

train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(epoch_size=2400),
    dataset=dict(
        data,
        data_root=data_root,
        cache_mb=1000,
        pipeline=[
            dict(type="RandomZoomCrop", size=256, min_zoom=0.85, overshoot=0.3),
            dict(type="RandomFlip"),
            dict(type="RandomColour"),
        ],
    ),
)
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=data_root))
val_evaluator = [dict(type="VolumeMetric")]

default_hooks = dict(checkpoint=dict(metric="volume/mae"))
