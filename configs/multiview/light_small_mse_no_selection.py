# With mean squared error, and without spatial selection.
_base_ = "light_small_mse.py"

model = dict(view_neck=None)
