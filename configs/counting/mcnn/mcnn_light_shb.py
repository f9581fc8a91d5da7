# MCNN with narrower columns and normalised input. Nothing in it is pretrained.
_base_ = ["../../_base_/light_shb.py", "../../_base_/models/light.py"]

_columns = [
    [(8, 9), (16, 7), (16, 7), (8, 7)],
    [(8, 7), (16, 5), (16, 5), (8, 5)],
    [(8, 5), (16, 3), (16, 3), (8, 3)],
]
model = dict(
    backbone=dict(_delete_=True, type="MultiColumn", columns=_columns),
    neck=None,
    head=dict(
        widths=(), activation="none", codec=dict(sigma=3.0), loss=dict(type="DensityMSELoss")
    ),
)
# Windows pushed to the border would teach so weak a network that crowds are everywhere.
crops = dict(
    _base_.crops,
    pipeline=[
        dict(type="RandomZoomCrop", size=256, min_zoom=1, overshoot=0.2),
        dict(type="RandomFlip"),
    ],
)
train_cfg = dict(max_epochs=10)  # its steps cost less than half of the others'
optim_wrapper = dict(optimizer=dict(lr=3e-3), paramwise_cfg=dict(backbone_lr_mult=1.0))
train_dataloader = dict(dataset=crops)
