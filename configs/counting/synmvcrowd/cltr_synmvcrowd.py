_base_ = ["../../_base_/methods/cltr.py", "../../_base_/datasets/synmvcrowd_views.py"]
