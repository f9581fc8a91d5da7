_base_ = ["../_base_/methods/steerer.py", "../_base_/datasets/nwpu.py"]

model = dict(head=dict(peak_threshold=0.1))
data = dict(max_side=4096, short_side=(768, 100_000))
optim_wrapper = dict(optimizer=dict(lr=1e-4, weight_decay=1e-5))
param_scheduler = dict(warmup=10 / 800)
train_cfg = dict(max_epochs=800)
