_base_ = ["../../_base_/methods/noisycc.py", "../../_base_/datasets/synmvcrowd_views.py"]
