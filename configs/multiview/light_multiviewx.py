# The light baseline on MultiviewX.
_base_ = "../_base_/multiview_light.py"

data_root = "data/MultiviewX"
_dataset = dict(type="MultiviewX", max_side=960)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=_dataset)
test_dataloader = dict(dataset=_dataset)
