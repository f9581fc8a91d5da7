# With mean squared error, and without spatial selection.
_base_ = "baseline_mse.py"

model = dict(view_neck=None)
