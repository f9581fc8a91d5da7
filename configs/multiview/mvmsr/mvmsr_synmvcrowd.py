# MVMSR (Zhang and Chan, IJCV 2022).
_base_ = "../mvms/mvms_synmvcrowd.py"

model = dict(fusion=dict(rotations=3))
