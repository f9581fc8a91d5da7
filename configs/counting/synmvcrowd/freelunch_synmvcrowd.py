_base_ = ["../../_base_/methods/freelunch.py", "../../_base_/datasets/synmvcrowd_views.py"]
