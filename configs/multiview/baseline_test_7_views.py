# Tests the baseline's checkpoint on 7 views.
_base_ = "baseline.py"

test_dataloader = dict(dataset=dict(views=7))
