# The budget at which multi-view methods are compared: 400 steps of one sample each.
_base_ = ["runtime.py", "datasets/rig.py", "schedules/light.py"]

augmented = dict(
    cache_mb=1000,
    pipeline=[
        dict(type="EachView", transforms=[dict(type="RandomFlip")]),
        dict(type="RandomGroundFlip"),
    ],
)
train_dataloader = dict(sampler=dict(epoch_size=200), dataset=dict(uses=["data", "augmented"]))
val_dataloader = dict(dataset=dict(uses=["data"]))
test_dataloader = dict(dataset=dict(uses=["data"]))
train_cfg = dict(max_epochs=2)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
