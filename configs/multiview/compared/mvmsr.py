# MVMSR (Zhang and Chan, IJCV 2022).
_base_ = "mvms.py"

model = dict(fusion=dict(rotations=3))
