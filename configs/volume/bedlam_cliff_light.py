# With BEDLAM's square crops, 22 joints and box vector.
_base_ = "cliff_light.py"

model = dict(crop=(64, 64), regressor=dict(joints=22, box_vector="plain"))
