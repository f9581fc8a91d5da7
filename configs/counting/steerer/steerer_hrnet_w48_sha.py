# STEERER as published, on ShanghaiTech Part A: images doubled in size, and an 11 x 11 kernel.
_base_ = ["_recipe.py", "../../_base_/datasets/shanghaitech.py"]

model = dict(head=dict(codec=dict(radius=5)))
data = dict(_base_.data, part="A", enlarge=2.0)
param_scheduler = dict(warmup=10 / 600)
train_cfg = dict(max_epochs=600)
train_dataloader = dict(
    batch_size=6, dataset=dict(data, **_base_.crops, data_root=_base_.data_root)
)
val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=_base_.data_root))
