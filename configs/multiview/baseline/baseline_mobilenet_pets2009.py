# The MobileNetV4 baseline on PETS2009.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/PETS2009"
model = dict(head=dict(codec=dict(sigma=1.2)))  # its cells are wider
_dataset = dict(type="PETS2009", data_root=data_root, max_side=960)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
