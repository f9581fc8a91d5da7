# Tests on 3DPW. Give your SMPL files:  --cfg-options test_data.male=FILE test_data.female=FILE
# For another method, change the base.
_base_ = "steerer_v_hrnet_w48.py"

data_root = "data/3DPW"
test_data = dict(type="ThreeDPW", max_side=2048)
test_dataloader = dict(dataset=dict(uses=["test_data"]))
