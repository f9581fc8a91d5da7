# The MobileNetV4 baseline on MultiviewX.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/MultiviewX"
_dataset = dict(type="MultiviewX", data_root=data_root, max_side=960)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
