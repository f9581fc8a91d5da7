# SHOT on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_head=dict(type="HeadFootHead"),
    fusion=dict(type="StackedHomographies", views=4, width=16, heights_m=(0.0, 0.3, 0.6, 1.0)),
    head=dict(widths=(32,), dilations=(2,), out_dilation=4),
)
