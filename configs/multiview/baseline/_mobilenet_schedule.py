# The MobileNetV4 baseline's augmentation and schedule. A config adds the datasets.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/rig.py",
    "../../_base_/schedules/short.py",
]

train_dataloader = dict(
    sampler=dict(epoch_size=300),
    dataset=dict(
        cache_mb=1000,
        pipeline=[
            dict(type="EachView", transforms=[dict(type="RandomFlip"), dict(type="RandomColour")]),
            dict(type="RandomGroundFlip"),
            dict(type="RandomGroundPatches", side=200, count=1),
        ],
    ),
)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
