# The MobileNetV4 baseline with mean squared error, on simulated rigs made on first use.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

model = dict(head=dict(codec=dict(sigma=1.0)), image_weight=1.0)
optim_wrapper = dict(optimizer=dict(lr=1e-3))  # at twice this, the ground layers can die
data_root = "simulate:rig_small"
_dataset = dict(type="SynMVCrowd", data_root=data_root, views=5, min_side_m=0)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=dict(_dataset, draws=2))
test_dataloader = dict(dataset=dict(_dataset, draws=5))
