# What `crowdtool finetune` runs: the packaged weights on a folder of images with clicked heads.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/gauge.py",
    "../_base_/datasets/images_simulated.py",
    "../_base_/schedules/gauge.py",
]

data_root = "data/own_images"
load_from = "gauge"
own = dict(type="OwnImages", max_side=2048)
# Clicks say nothing about volume. A few simulated crops keep it from drifting.
source = dict(
    _delete_=True,
    type="RenderedImages",
    preset="varied",
    seed=1,
    changes=dict(scenes=(60, 30, 0), frames_per_scene=1, people=(1, 300)),
)
crops = dict(cache_mb=1000, preload=False)

optim_wrapper = dict(optimizer=dict(lr=1.5e-4))
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(epoch_size=300 * 4),
    dataset=dict(
        type="Mixed",
        parts={name: dict(uses=[name, "crops"]) for name in ("own", "source")},
        odds=dict(own=3, source=1),
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="Mixed", parts={name: dict(uses=[name], split="val") for name in ("own", "source")}
    ),
)
val_evaluator = [dict(type="CountMetric")]
test_dataloader = dict(dataset=dict(uses=["own"], split="test"))
train_cfg = dict(max_epochs=1)
custom_hooks = [dict(type="IntervalHook")]
