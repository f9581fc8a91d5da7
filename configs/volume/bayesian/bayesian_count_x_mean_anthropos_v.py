# Bayesian+ as a counter: a baseline of ANTHROPOS-V.
_base_ = ["../../counting/bayesian/_recipe.py", "../../_base_/datasets/anthropos_v.py"]

# A counter is scored as its count times the mean training volume.
train_dataloader = dict(
    dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root, even_frames=True)
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
