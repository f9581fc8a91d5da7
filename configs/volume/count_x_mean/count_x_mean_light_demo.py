# configs/steerer_v.py as a head counter, scored as its count times the mean training volume.
_base_ = ["../../_base_/short_demo.py", "../steerer_v/_light.py"]

model = dict(head=dict(codec=dict(quantity="count"), density_scale=100.0))
test_evaluator = [
    dict(type="VolumeMetric"),
    dict(type="CountMetric"),
    dict(type="LocalizationMetric", radii_px=(4, 8)),
]
