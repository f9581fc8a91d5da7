# The light volume methods' data and budget: 1,000 steps of four 256 x 256 simulated crops.
_base_ = ["runtime.py", "images.py", "schedules/light.py"]

data_root = "simulate:demo"
data = dict(type="AnthroposV")
crops = dict(
    cache_mb=1000,
    pipeline=[
        dict(type="RandomZoomCrop", size=256, min_zoom=0.85, overshoot=0.3),
        dict(type="RandomFlip"),
    ],
)
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(epoch_size=1000),
    dataset=dict(data, **crops, data_root=data_root),
)
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=data_root))
val_evaluator = test_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
