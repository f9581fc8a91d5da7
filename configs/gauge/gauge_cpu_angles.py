# The last part of `gauge` for one processor core: only the reader of viewing angles learns.
_base_ = "gauge.py"

_source = _base_.train_dataloader.dataset.parts.source
_pipeline = [
    dict(_source.pipeline[0], most=8, camera_share=0),
    dict(type="RandomZoomCrop", size=32, min_zoom=1),  # only a token
]
train_dataloader = dict(
    batch_size=14,
    num_workers=0,
    sampler=dict(epoch_size=1000 * 14),
    dataset=dict(
        _delete_=True,
        type="Mixed",
        parts=dict(source=dict(_source, pipeline=_pipeline, preload=False, cache_mb=4000)),
    ),
)
val_cfg = val_dataloader = val_evaluator = None

_rates = dict.fromkeys(("backbone", "neck", "head.", "bodies", "bodies.backbone"), 0)
_rates |= {"bodies.angle": 1}
optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    paramwise_cfg=dict(custom_keys={key: dict(lr_mult=rate) for key, rate in _rates.items()}),
)
train_cfg = dict(max_iters=1200)
custom_hooks = [dict(type="EMAHook", momentum=0.02, update_buffers=True)]
