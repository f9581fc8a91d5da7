# P2PNet, whose points each give their litres: a baseline of ANTHROPOS-V.
_base_ = ["../../counting/p2pnet/_recipe.py", "../../_base_/datasets/anthropos_v.py"]

model = dict(head=dict(volume=True))
train_dataloader = dict(
    dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root, even_frames=True)
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
