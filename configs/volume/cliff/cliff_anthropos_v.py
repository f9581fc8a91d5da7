# A box detector and CLIFF (Li et al., ECCV 2022). ANTHROPOS-V's release does not say where its
# bodies are, so this trains on our simulation of it: crowdtool simulate anthropos_v --out FOLDER
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/datasets/anthropos_v.py",
]

model = dict(
    type="MeshEstimator",
    detector=dict(
        type="ImageEstimator",
        backbone=dict(type="TimmPyramid", name="resnet50.a1_in1k"),
        neck=dict(type="FeaturePyramid", channels=128),
        head=dict(
            type="CentreHead", width=64, sigma=1.5, boxes="body", weights=(1, 1, 1), threshold=None
        ),
    ),
    backbone=dict(type="HRNetPyramid"),
    regressor=dict(type="CliffRegressor", features=2048),
    loss=dict(type="MeshLoss"),
)
data = dict(_base_.data, bodies=True)
crops = dict(pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=1), dict(type="RandomFlip")])
# 80,000 steps of up to 64 people.
train_dataloader = dict(
    batch_size=16,
    sampler=dict(epoch_size=16_000),
    dataset=dict(data, **crops, data_root=_base_.data_root, even_frames=True),
)
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=_base_.data_root))
optim_wrapper = dict(optimizer=dict(type="Adam", lr=5e-5))
train_cfg = dict(by_epoch=True, max_epochs=80, val_interval=10)
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
