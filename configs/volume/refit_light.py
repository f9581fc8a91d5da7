# With a narrow ReFit of two steps.
_base_ = "cliff_light.py"

model = dict(
    crop=(64, 64),
    regressor=dict(_delete_=True, type="RefitRegressor", width=96, memory=12, steps=2, window=3),
    loss=dict(surface=0.0, scale=0.4),
)
