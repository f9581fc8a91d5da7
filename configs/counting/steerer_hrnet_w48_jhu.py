_base_ = ["../_base_/methods/steerer.py", "../_base_/datasets/jhu.py"]

model = dict(head=dict(peak_threshold=0.1))
data = dict(max_side=None, short_side=(768, 100_000))
crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=0.75), dict(type="RandomFlip")]
)
optim_wrapper = dict(optimizer=dict(lr=1e-5, weight_decay=1e-4))
param_scheduler = dict(warmup=10 / 1000)
train_cfg = dict(max_epochs=1000)
