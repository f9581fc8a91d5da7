# The light CLIFF with BEDLAM's square crops, 22 joints and box vector.
_base_ = ["../../_base_/light_demo.py", "../cliff/_light.py"]

model = dict(crop=(64, 64), regressor=dict(joints=22, box_vector="plain"))
data = dict(_base_.data, bodies=True)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)
