# BEDLAM-CLIFF (Black et al., CVPR 2023). For SMPL-X, add:  --cfg-options model.body=FILE
_base_ = "../cliff/cliff_anthropos_v.py"

model = dict(crop=(224, 224), regressor=dict(features=None, joints=22, box_vector="plain"))
