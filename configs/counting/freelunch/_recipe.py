# FreeLunch (Meng et al., CVPR 2025) on RGB alone: Swin-T with patches of 2 pixels.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(
    backbone=dict(
        name="swin_tiny_patch4_window7_224.ms_in1k",
        out_indices=(3,),
        patch_size=2,
        strict_img_size=False,
    ),
    neck=dict(mode="nearest"),
    head=dict(loss=dict(type="DMCountLoss"), feature_loss=dict(type="RegionContrastLoss")),
)
crops = dict(pipeline=[dict(type="RandomZoomCrop", size=224, min_zoom=1), dict(type="RandomFlip")])
train_cfg = dict(max_epochs=500)
