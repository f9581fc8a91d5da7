# The recipe of the packaged `gauge` weights: simulation with ShanghaiTech A and B.
_base_ = [
    "../_base_/runtime.py",
    "_model.py",
    "../_base_/datasets/images_simulated.py",
    "../_base_/schedules/gauge.py",
]

data_root = "data/ShanghaiTech"
part_a, part_b = (dict(type="ShanghaiTech", part=part) for part in "AB")
# Zooming far in and out gives real people at sizes that ShanghaiTech has few of.
wide_crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=384, min_zoom=0.4, overshoot=0.3),
        *_base_.crops.pipeline[1:],
    ]
)
_parts = dict(
    source=_base_.source,
    part_a=dict(part_a, data_root=data_root),
    part_b=dict(part_b, data_root=data_root),
)
uses = dict(
    train=dict(
        {name: [name, "crops"] for name in _parts}, zoomed=["part_b", "wide_crops", "crops"]
    ),
    val={name: [name] for name in _parts},
    test=["part_b"],
)
train_dataloader = dict(
    sampler=dict(epoch_size=400 * 48),
    dataset=dict(
        type="Mixed",
        parts=dict(
            {name: dict(part, **_base_.crops) for name, part in _parts.items()},
            zoomed={**_parts["part_b"], **_base_.crops, **wide_crops},
        ),
        odds=dict(source=4, part_a=2, part_b=3, zoomed=1),
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="Mixed", parts={name: dict(part, split="val") for name, part in _parts.items()}
    ),
)
val_evaluator = [dict(type="CountMetric")]
test_dataloader = dict(dataset=dict(_parts["part_b"], split="test"))
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.17))
train_cfg = dict(max_epochs=17, val_interval=100)
custom_hooks = [dict(type="IntervalHook")]
