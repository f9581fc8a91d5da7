# Gauge's network for single images.
model = dict(
    type="ImageEstimator",
    backbone=dict(type="TimmPyramid", name="convnext_atto.d2_in1k", drop_path_rate=0.1),
    neck=dict(type="TopDown", width=64, channels=24),
    head=dict(type="GaugeHead", width=24, sigma=1.25),
)
