# NoisyCC (Wan and Chan, NeurIPS 2020).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(neck=dict(mode="nearest"), head=dict(loss=dict(type="NoisyLoss")))
optim_wrapper = dict(optimizer=dict(lr=3e-6, weight_decay=0))
