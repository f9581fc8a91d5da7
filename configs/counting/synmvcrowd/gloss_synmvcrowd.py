_base_ = ["../../_base_/methods/gloss.py", "../../_base_/datasets/synmvcrowd_views.py"]
