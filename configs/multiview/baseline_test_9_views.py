# Tests the baseline's checkpoint on 9 views.
_base_ = "baseline.py"

test_dataloader = dict(dataset=dict(views=9))
