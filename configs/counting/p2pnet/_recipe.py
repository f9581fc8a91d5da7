# P2PNet (Song et al., ICCV 2021).
_base_ = ["../../_base_/runtime.py", "../../_base_/images.py"]

model = dict(
    type="ImageEstimator",
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=128, padding="mean"),
    backbone=dict(type="TimmPyramid", name="vgg16_bn.tv_in1k", strides=(8, 16), out_indices=(3, 4)),
    neck=dict(type="FeaturePyramid"),
    head=dict(type="AnchorPointHead", loss=dict(type="PointSetLoss")),
)
crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=128, min_zoom=0.7, max_zoom=1.3),
        dict(type="RandomFlip"),
    ]
)
optim_wrapper = dict(
    constructor="GroupedConstructor",
    optimizer=dict(type="Adam", lr=1e-4),
    paramwise_cfg=dict(backbone_lr_mult=0.1),
    clip_grad=dict(max_norm=0.1),
)
# The original takes four crops of each image in each of 3,500 epochs.
train_dataloader = dict(batch_size=32)
train_cfg = dict(by_epoch=True, max_epochs=14_000, val_interval=20)
