# The light multi-view methods' budget, 400 steps of one sample, on EPFL Terrace.
_base_ = ["runtime.py", "datasets/light_rigs.py", "schedules/light.py"]

data_root = "data/EPFL_Terrace"
data = dict(type="Terrace")
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(data, data_root=data_root))
train_cfg = dict(max_epochs=2)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
