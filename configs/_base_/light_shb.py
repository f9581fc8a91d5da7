# The light methods' data and budget: 800 steps of four 256 x 256 crops of ShanghaiTech Part B.
_base_ = ["runtime.py", "images.py", "datasets/shanghaitech.py", "schedules/light.py"]

crops = dict(
    cache_mb=1000,
    pipeline=[
        dict(type="RandomZoomCrop", size=256, min_zoom=0.8, overshoot=0.6),
        dict(type="RandomFlip"),
    ],
)
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(epoch_size=800),
    dataset=dict(_base_.data, **crops, data_root=_base_.data_root),
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
