# Tests on CrowdHuman, against the mean NHANES adult. For another method, change the base.
_base_ = "steerer_v_hrnet_w48_anthropos_v.py"

data_root = "data/CrowdHuman"
test_data = dict(type="CrowdHuman", max_side=2048)
test_evaluator = [dict(type="PersonVolumeMetric", population_l=81.5)]
uses = dict(test=["test_data"])
train_dataloader = dict(dataset=dict(_base_.data, data_root=data_root, max_side=1280))
val_dataloader = dict(dataset=dict(_base_.data, data_root=data_root))
test_dataloader = dict(dataset=dict(test_data, data_root=data_root))
