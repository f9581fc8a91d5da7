# SHOT.
_base_ = "mvdet.py"

model = dict(fusion=dict(type="StackedHomographies", width=16, heights_m=(0.0, 0.3, 0.6, 1.0)))
