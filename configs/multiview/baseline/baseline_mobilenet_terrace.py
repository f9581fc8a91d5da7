# The MobileNetV4 baseline on EPFL Terrace's four real cameras.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/EPFL_Terrace"
_dataset = dict(type="Terrace", data_root=data_root)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
train_cfg = dict(max_epochs=10)
