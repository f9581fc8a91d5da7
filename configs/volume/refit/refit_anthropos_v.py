# ReFit (Wang and Daniilidis, ICCV 2023).
_base_ = "../cliff/cliff_anthropos_v.py"

model = dict(
    crop=(256, 256),
    neck=dict(type="FeaturePyramid", outputs=4),
    regressor=dict(_delete_=True, type="RefitRegressor"),
    loss=dict(surface=0.0),
)
optim_wrapper = dict(optimizer=dict(lr=1e-4), clip_grad=dict(max_norm=4.0))
