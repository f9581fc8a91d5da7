# Gauge's neck and head, on the light network.
_base_ = "../_base_/models/light.py"

model = dict(
    backbone=dict(strides=(4, 8, 16), out_indices=(0, 1, 2)),
    neck=dict(_delete_=True, type="TopDown", width=40, channels=16),
    head=dict(_delete_=True, type="GaugeHead", width=16, sigma=1.25),
)
