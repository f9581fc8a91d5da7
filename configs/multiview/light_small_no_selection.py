# Without spatial selection.
_base_ = "light_small.py"

model = dict(view_neck=None)
