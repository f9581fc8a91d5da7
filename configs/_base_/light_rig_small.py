# The light multi-view methods' budget, 400 steps of one sample, on simulated rigs.
_base_ = ["runtime.py", "datasets/light_rigs.py", "schedules/light.py"]

data_root = "simulate:rig_small"
data = dict(type="SynMVCrowd", views=5, min_side_m=0, margin_m=1.0)
train_dataloader = dict(dataset=dict(data, data_root=data_root))
val_dataloader = dict(dataset=dict(data, data_root=data_root, draws=2))
test_dataloader = dict(dataset=dict(data, data_root=data_root, draws=3))
train_cfg = dict(max_epochs=2)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
