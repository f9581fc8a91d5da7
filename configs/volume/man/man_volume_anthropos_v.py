# MAN with a volume branch: a baseline of ANTHROPOS-V.
_base_ = ["../../counting/man/_recipe.py", "../../_base_/datasets/anthropos_v.py"]

model = dict(head=dict(type="VolumeBranchHead"))
train_dataloader = dict(
    dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root, even_frames=True)
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
