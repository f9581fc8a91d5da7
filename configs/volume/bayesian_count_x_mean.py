_base_ = ["../_base_/methods/bayesian.py", "../_base_/datasets/anthropos_v.py"]

# A counter is scored as its count times the mean training volume.
train_dataloader = dict(dataset=dict(even_frames=True))
