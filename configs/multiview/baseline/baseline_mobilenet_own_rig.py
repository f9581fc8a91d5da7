# The MobileNetV4 baseline on your own rig: see docs/datasets.md.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/my_rig"
_dataset = dict(type="OwnRig", data_root=data_root, max_side=960)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
