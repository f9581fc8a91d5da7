# 3DROM on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_head=dict(type="HeadFootHead"),
    fusion=dict(type="StackedViews", views=4, heights_m=(0.0, 0.3, 0.6, 0.9)),
    ground_neck=dict(type="DeformableConv"),
    head=dict(widths=(32,), dilations=(2,), out_dilation=4),
)
