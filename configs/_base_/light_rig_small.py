_base_ = "light_rigs.py"

data_root = "simulate:rig_small"
data = dict(type="SynMVCrowd", views=5, min_side_m=0, margin_m=1.0)
val_dataloader = dict(dataset=dict(draws=2))
test_dataloader = dict(dataset=dict(draws=3))
