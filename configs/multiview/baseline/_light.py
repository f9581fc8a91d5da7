# SynMVCrowd's baseline. At its unit of 40 m, a metre's error costs too little in a short run.
# At 1 m, transport would drop half of the people if `count_weight` did not keep the total.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_weight=1000.0,
    view_neck=dict(type="SpatialSelection", width=16, keep_scale=True),
    head=dict(
        activation="abs",
        density_scale=100.0,
        loss=dict(type="UnbalancedOTLoss", unit=1.0, count_weight=0.02),
    ),
)
