# MAN (Lin et al., CVPR 2022).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(
    tile=3584,
    backbone=dict(strides=(32,), out_indices=(5,)),
    neck=dict(type="Chain", attend=dict(type="RegionAttention"), enlarge=dict(type="Enlarge")),
    head=dict(activation="relu", loss=dict(kept=0.9)),
)
crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=512, min_zoom=0.75, max_zoom=1.25),
        dict(type="RandomFlip"),
        dict(type="RandomGrey"),
    ]
)
optim_wrapper = dict(optimizer=dict(lr=5e-6, weight_decay=1e-5))
train_cfg = dict(max_epochs=1200)
