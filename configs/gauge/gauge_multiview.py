# The recipe of the packaged `gauge-multiview` weights: simulated rigs of one to six views.
_base_ = [
    "../_base_/runtime.py",
    "_model_multiview.py",
    "../_base_/datasets/rigs_simulated.py",
    "../_base_/schedules/gauge.py",
]

uses = dict(train=["source", "crops"], val=["source"], test=["source"])
train_dataloader = dict(
    sampler=dict(epoch_size=250 * 4), dataset=dict(_base_.source, **_base_.crops, views=(1, 5))
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(_base_.source, split="val", views=(1, 6), draws=2),
)
test_dataloader = dict(dataset=dict(_base_.source, split="test", views=4))
val_evaluator = test_evaluator = [
    dict(type="GroundMetric", radius_m=0.5),
    dict(type="CountMetric"),
    dict(type="VolumeMetric"),
]
train_cfg = dict(max_epochs=12, val_interval=100)
custom_hooks = [dict(type="IntervalHook")]
