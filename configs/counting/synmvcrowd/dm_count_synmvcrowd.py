_base_ = ["../../_base_/methods/dm_count.py", "../../_base_/datasets/synmvcrowd_views.py"]
