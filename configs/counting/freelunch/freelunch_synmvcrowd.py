# FreeLunch on SynMVCrowd's single images.
_base_ = ["_recipe.py", "../../_base_/datasets/synmvcrowd_views.py"]

train_dataloader = dict(dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
