# The baseline on MobileNetV4, with narrow layers and features from four heights.
_base_ = "_model.py"

model = dict(
    bn_momentum=0.02,
    backbone=dict(
        type="TimmPyramid",
        name="mobilenetv4_conv_small.e2400_r224_in1k",
        strides=(4, 8, 16),
        # These cut off the unused stride-32 stage.
        feature_cls="getter",
        out_indices=(1, 2, 3),
    ),
    neck=dict(type="PyramidMerge", channels=16),
    image_head=dict(widths=(16,)),
    view_neck=dict(width=16, keep_scale=True),
    fusion=dict(channels=32, heights_m=(0.4, 0.9, 1.3, 1.7)),
    head=dict(
        widths=(32, 32),
        dilations=(1, 2),
        codec=dict(sigma=2.0, radius=None),
        loss=dict(type="DensityMSELoss"),
        peaks=dict(_delete_=True, type="MassPeaks"),
    ),
)
