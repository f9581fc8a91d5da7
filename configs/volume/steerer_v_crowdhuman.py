# Tests on CrowdHuman, against the mean NHANES adult. For another method, change the base.
_base_ = "steerer_v_hrnet_w48.py"

data_root = "data/CrowdHuman"
test_data = dict(type="CrowdHuman", max_side=2048)
test_evaluator = [dict(type="PersonVolumeMetric", population_l=81.5)]
test_dataloader = dict(dataset=dict(uses=["test_data"]))
