# Gauge for single images, on a GPU: simulation, real crowds and photographs of no one.
_base_ = ["../_base_/runtime.py", "_people.py", "../_base_/schedules/gauge.py"]

source = dict(type="AnthroposV", data_root="simulate:diverse", sizes=True)
halls = dict(source, data_root="simulate:halls")
part_a = dict(type="ShanghaiTech", part="A", data_root="data/ShanghaiTech")
part_b = dict(part_a, part="B")
brt = dict(type="BeijingBRT", data_root="data/Beijing-BRT")
no_people = dict(type="NoPeople", data_root="data/no_people")

_colour = [dict(type="RandomColour"), dict(type="RandomDegrade")]
_spoil = [
    dict(type="RandomFlip"),
    dict(type="RandomTurn", probability=0.05),
    *_colour,
    dict(type="RandomRuin"),
    dict(type="RandomCondition"),
    dict(type="RandomBlank"),
]
_crop = dict(type="RandomZoomCrop", size=384, min_zoom=0.7, overshoot=0.3)
_bodies = dict(
    type="CutBodies",
    transforms=[dict(type="RandomColour"), dict(type="RandomDegrade", probability=0.25, gamma=0.4)],
)
_first = dict(
    source=[_bodies, _crop],
    halls=[dict(_bodies, most=8), _crop],
    part_a=[_crop],
    part_b=[_crop],
    # Zooming far in and out gives real people at sizes that ShanghaiTech has few of.
    zoomed=[dict(_crop, min_zoom=0.4)],
    brt=[dict(_crop, min_zoom=0.8, max_zoom=1.6)],
    no_people=[dict(_crop, min_zoom=0.8, max_zoom=2.5)],
)
_names = {name: name.replace("zoomed", "part_b") for name in _first}
_sets = dict(source=source, halls=halls, part_a=part_a, part_b=part_b, brt=brt, no_people=no_people)
uses = dict(
    train={name: [own] for name, own in _names.items()},
    val={name: [name] for name in _sets},
    test=["part_b"],
)

train_dataloader = dict(
    batch_size=96,
    num_workers=14,
    collate_fn=dict(type="crowdtool.shared_collate"),
    sampler=dict(type="SeededSampler", epoch_size=2000 * 96),
    dataset=dict(
        type="Mixed",
        parts={
            name: dict(
                _sets[_names[name]],
                split="train",
                cache_mb=16000,
                preload=True,
                pipeline=[*first, *_spoil],
            )
            for name, first in _first.items()
        },
        odds=dict(source=24, halls=8, part_a=14, part_b=28, zoomed=4, brt=9, no_people=13),
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="Mixed", parts={name: dict(own, split="val") for name, own in _sets.items()}),
)
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(part_b, split="test")
)
val_evaluator = [dict(type="CountMetric")]
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]

load_from, partial_load = "gauge", True
optim_wrapper = dict(
    paramwise_cfg=dict(
        _delete_=True,
        custom_keys={"backbone": dict(lr_mult=0.17), "bodies.backbone": dict(lr_mult=0.5)},
    )
)
train_cfg = dict(max_epochs=None, max_iters=6000, val_interval=100_000)
custom_hooks = [
    dict(type="EMAHook", momentum=0.002, update_buffers=True),
    dict(type="IntervalHook"),
]
