# GLoss (Wan et al., CVPR 2021).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(neck=dict(mode="nearest"), head=dict(loss=dict(type="GeneralizedLoss")))
optim_wrapper = dict(optimizer=dict(weight_decay=1e-5))
param_scheduler = dict(type="LinearLR", start_factor=0.1, end=10)
train_cfg = dict(max_epochs=500)
