# Gauge's network for calibrated cameras.
model = dict(
    type="MultiViewEstimator",
    backbone=dict(type="TimmPyramid", name="convnext_atto.d2_in1k", drop_path_rate=0.1),
    neck=dict(type="TopDown", width=64, channels=24),
    image_head=dict(type="GaugeHead", width=24, sigma=1.25),
    image_weight=0.3,
    fusion=dict(type="ColumnFusion", channels=48),
    head=dict(
        type="GaugeHead", width=48, dilations=(1, 2, 4, 8, 2, 1), sigma=1.0, peaks=dict(reach=3.5)
    ),
)
