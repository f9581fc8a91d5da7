# A narrow ReFit of two steps, on the light CLIFF's detector.
_base_ = ["../../_base_/light_demo.py", "../cliff/_light.py"]

model = dict(
    crop=(64, 64),
    regressor=dict(_delete_=True, type="RefitRegressor", width=96, memory=12, steps=2, window=3),
    loss=dict(surface=0.0, scale=0.4),
)
data = dict(_base_.data, bodies=True)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)
