# What `crowdtool finetune` runs: the packaged weights on a folder of images with clicked heads.
_base_ = [
    "../_base_/runtime.py",
    "_people.py",
    "../_base_/datasets/images_simulated.py",
    "../_base_/schedules/gauge.py",
]

data_root = "data/own_images"
load_from = "gauge"
own = dict(type="OwnImages", max_side=2048)
# Clicks say nothing about size. A few simulated crops keep it from drifting.
_rendered = dict(
    type="RenderedImages",
    preset="varied",
    seed=1,
    sizes=True,
    changes=dict(scenes=(60, 30, 0), frames_per_scene=1, people=(1, 300)),
)
source = dict(_rendered, _delete_=True)
# Spoilt views keep it knowing where it cannot see.
_pipeline = _base_.crops.pipeline
_pipeline = [*_pipeline[:-1], dict(type="RandomCondition", probability=0.1), _pipeline[-1]]
crops = dict(_base_.crops, cache_mb=1000, preload=False, pipeline=_pipeline)
_parts = dict(own=dict(own, data_root=data_root), source=_rendered)
uses = dict(
    train={name: [name, "crops"] for name in _parts},
    val={name: [name] for name in _parts},
    test=["own"],
)

optim_wrapper = dict(optimizer=dict(lr=1.5e-4))
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(epoch_size=300 * 4),
    dataset=dict(
        type="Mixed",
        parts={name: dict(part, **crops) for name, part in _parts.items()},
        odds=dict(own=3, source=1),
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="Mixed", parts={name: dict(part, split="val") for name, part in _parts.items()}
    ),
)
val_evaluator = [dict(type="CountMetric")]
test_dataloader = dict(dataset=dict(_parts["own"], split="test"))
train_cfg = dict(max_epochs=1)
custom_hooks = [dict(type="IntervalHook")]
