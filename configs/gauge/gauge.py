# The recipe of the packaged `gauge` weights: simulation with ShanghaiTech A and B.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/gauge.py",
    "../_base_/datasets/images_simulated.py",
    "../_base_/schedules/gauge.py",
]

data_root = "data/ShanghaiTech"
part_a, part_b = (dict(type="ShanghaiTech", part=part) for part in "AB")
_parts = ("source", "part_a", "part_b")
# Zooming far in and out gives real people at sizes that ShanghaiTech has few of.
wide_crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=384, min_zoom=0.4, overshoot=0.3),
        *_base_.crops.pipeline[1:],
    ]
)

train_dataloader = dict(
    sampler=dict(epoch_size=400 * 48),
    dataset=dict(
        type="Mixed",
        parts=dict(
            {name: dict(uses=[name, "crops"]) for name in _parts},
            zoomed=dict(uses=["part_b", "wide_crops", "crops"]),
        ),
        odds=dict(source=4, part_a=2, part_b=3, zoomed=1),
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="Mixed", parts={name: dict(uses=[name], split="val") for name in _parts}),
)
val_evaluator = [dict(type="CountMetric")]
test_dataloader = dict(dataset=dict(uses=["part_b"], split="test"))
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.17))
train_cfg = dict(max_epochs=17, val_interval=100)
custom_hooks = [dict(type="IntervalHook")]
