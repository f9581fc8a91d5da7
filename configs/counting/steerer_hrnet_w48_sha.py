# STEERER as published, on ShanghaiTech Part A: images doubled in size, and an 11 x 11 kernel.
_base_ = "steerer_hrnet_w48_shb.py"

model = dict(head=dict(codec=dict(radius=5)))
data = dict(part="A", enlarge=2.0)
train_dataloader = dict(batch_size=6)
param_scheduler = dict(warmup=10 / 600)
train_cfg = dict(max_epochs=600)
