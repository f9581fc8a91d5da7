# The light baseline on EPFL Terrace's four real cameras.
_base_ = "../_base_/multiview_light.py"

data_root = "data/EPFL_Terrace"
train_dataloader = dict(dataset=dict(type="Terrace"))
val_dataloader = dict(dataset=dict(type="Terrace"))
test_dataloader = dict(dataset=dict(type="Terrace"))
train_cfg = dict(max_epochs=10)
