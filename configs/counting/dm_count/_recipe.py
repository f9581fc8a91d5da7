# DM-Count (Wang et al., NeurIPS 2020).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(
    neck=dict(mode="bilinear_corners"), head=dict(activation="relu", loss=dict(type="DMCountLoss"))
)
train_dataloader = dict(batch_size=10)
