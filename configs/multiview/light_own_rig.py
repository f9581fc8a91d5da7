# The light baseline on your own rig: see docs/datasets.md.
_base_ = "../_base_/multiview_light.py"

data_root = "data/my_rig"
_dataset = dict(type="OwnRig", max_side=960)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=_dataset)
test_dataloader = dict(dataset=_dataset)
