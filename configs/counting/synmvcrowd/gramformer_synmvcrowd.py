_base_ = ["../../_base_/methods/gramformer.py", "../../_base_/datasets/synmvcrowd_views.py"]
