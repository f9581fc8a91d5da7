# Without spatial selection.
_base_ = "baseline.py"

model = dict(view_neck=None)
