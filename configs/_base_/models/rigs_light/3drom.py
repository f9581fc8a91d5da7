# 3DROM.
_base_ = "mvdet.py"

model = dict(fusion=dict(heights_m=(0.0, 0.3, 0.6, 0.9)), ground_neck=dict(type="DeformableConv"))
