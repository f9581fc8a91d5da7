# The MobileNetV4 baseline on Wildtrack.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/Wildtrack"
_dataset = dict(type="Wildtrack", data_root=data_root, max_side=960)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
