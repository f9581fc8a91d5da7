# A light STEERER on ShanghaiTech Part B, sized for two CPU cores.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/steerer_light.py",
    "../_base_/datasets/shanghaitech.py",
    "../_base_/schedules/short.py",
]

# Part B mixes near-empty and very dense crops, which the published loss needs far longer to learn.
model = dict(head=dict(softplus=True, loss=dict(error="poisson", total_weight=2.0)))

train_dataloader = dict(
    num_workers=0,
    sampler=dict(epoch_size=4000),
    dataset=dict(
        cache_mb=1000,
        pipeline=[
            dict(type="RandomZoomCrop", size=256, min_zoom=0.8, overshoot=0.6),
            dict(type="RandomFlip"),
            dict(type="RandomColour"),
        ],
    ),
)
train_cfg = dict(max_epochs=8)
