# A light CLIFF, at the other light methods' budget.
_base_ = ["../../_base_/light_demo.py", "_light.py"]

data = dict(_base_.data, bodies=True)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)
