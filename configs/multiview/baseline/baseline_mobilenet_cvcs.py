# The MobileNetV4 baseline on CVCS.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

data_root = "data/CVCS"
model = dict(head=dict(codec=dict(sigma=1.2)))  # its cells are wider
_dataset = dict(type="CVCS", data_root=data_root, max_side=960, views=5)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=_dataset)
