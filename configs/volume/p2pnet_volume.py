_base_ = ["../_base_/methods/p2pnet.py", "../_base_/datasets/anthropos_v.py"]

model = dict(head=dict(volume=True))
train_dataloader = dict(dataset=dict(even_frames=True))
val_evaluator = [dict(type="VolumeMetric")]
default_hooks = dict(checkpoint=dict(metric="volume/mae"))
