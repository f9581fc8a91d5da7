# Gauge's fusion and heads, on the light multi-view network.
_base_ = "../_base_/models/light_rig.py"

model = dict(
    image_head=dict(_delete_=True, type="GaugeHead", width=16),
    image_weight=2.0,
    fusion=dict(type="ColumnFusion", heights_m=(0.4, 0.9, 1.3, 1.6)),
    head=dict(
        _delete_=True,
        type="GaugeHead",
        width=32,
        dilations=(1, 2, 1),
        sigma=0.5,
        peaks=dict(least=0.25, reach=1.25),
    ),
)
