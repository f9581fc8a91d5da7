# The paper does not name its transformer; Swin-T is our choice.
_base_ = "baseline_synmvcrowd.py"

model = dict(
    backbone=dict(
        type="TimmPyramid",
        name="swin_tiny_patch4_window7_224.ms_in1k",
        strides=(8, 16, 32),
        strict_img_size=False,
    ),
    neck=dict(type="PyramidMerge", channels=512),
)
