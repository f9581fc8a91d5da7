# Gauge with the data, backbone and schedule of steerer_v.py, for comparing the two.
_base_ = ["../_base_/short_demo.py", "../volume/steerer_v/_light.py"]

model = dict(
    neck=dict(_delete_=True, type="TopDown", width=40, channels=16),
    head=dict(_delete_=True, type="GaugeHead", width=16, sigma=1.25),
)
optim_wrapper = dict(clip_grad=dict(max_norm=20.0))
