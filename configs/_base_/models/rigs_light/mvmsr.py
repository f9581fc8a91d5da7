# MVMSR.
_base_ = "mvms.py"

model = dict(fusion=dict(rotations=3))
