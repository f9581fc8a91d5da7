# MVMS on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_scales=3,
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=64),
    fusion=dict(_delete_=True, type="ScaleSelection", views=5, channels=32, width=8, height_m=1.55),
    head=dict(
        widths=(16, 16),
        dilations=(1, 1),
        kernel=5,
        codec=dict(sigma=2.0),
        density_scale=30.0,
        peaks=None,
    ),
)
