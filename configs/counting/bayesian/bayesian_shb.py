# Bayesian+ as published, on ShanghaiTech Part B.
_base_ = ["_recipe.py", "../../_base_/datasets/shanghaitech.py"]

train_dataloader = dict(dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
