# MVDet.
_base_ = "squared.py"

model = dict(
    image_head=dict(type="HeadFootHead"),
    fusion=dict(type="StackedViews", views=4, heights_m=(0.0,)),
    head=dict(widths=(32,), dilations=(2,), out_dilation=4),
)
