# Bayesian+ (Ma et al., ICCV 2019).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(neck=dict(mode="bilinear_corners"))
