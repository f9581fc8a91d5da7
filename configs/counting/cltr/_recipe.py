# CLTR (Liang et al., ECCV 2022).
_base_ = ["../../_base_/runtime.py", "../../_base_/images.py"]

model = dict(
    type="ImageEstimator",
    tile=256,
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=256),
    backbone=dict(
        type="TimmPyramid",
        name="resnet50.tv_in1k",
        strides=(32,),
        frozen_norm=True,
        frozen=("conv1", "layer1"),
    ),
    head=dict(type="QueryPointHead", loss=dict(type="FocalSetLoss")),
)
crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=256, min_zoom=0.8, max_zoom=1.2),
        dict(type="RandomFlip"),
    ]
)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-4, weight_decay=5e-4))
param_scheduler = dict(type="MultiStepLR", milestones=[1200], gamma=0.1)
train_dataloader = dict(batch_size=16)
train_cfg = dict(by_epoch=True, max_epochs=1500, val_interval=5)
