# Tests on 3DPW. Give your SMPL files:  --cfg-options test_data.male=FILE test_data.female=FILE
# For another method, change the base.
_base_ = "steerer_v_hrnet_w48_anthropos_v.py"

data_root = "data/3DPW"
test_data = dict(type="ThreeDPW", max_side=2048)
uses = dict(test=["test_data"])
train_dataloader = dict(dataset=dict(_base_.data, data_root=data_root, max_side=1280))
val_dataloader = dict(dataset=dict(_base_.data, data_root=data_root))
test_dataloader = dict(dataset=dict(test_data, data_root=data_root))
