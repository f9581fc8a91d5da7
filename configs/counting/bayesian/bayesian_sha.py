# Bayesian+ as published, on ShanghaiTech Part A: a tenth of the learning rate.
_base_ = ["_recipe.py", "../../_base_/datasets/shanghaitech_a.py"]

optim_wrapper = dict(optimizer=dict(lr=1e-6))
train_dataloader = dict(dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
