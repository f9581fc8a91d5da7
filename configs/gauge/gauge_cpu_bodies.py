# The first half of `gauge` for one processor core: only the network that measures bodies learns.
_base_ = "gauge.py"

_source = _base_.train_dataloader.dataset.parts.source
# Many crowds of a few people each learn faster than a few large ones. The crop is only a token.
_pipeline = [dict(_source.pipeline[0], most=4), dict(type="RandomZoomCrop", size=32, min_zoom=1)]
train_dataloader = dict(
    batch_size=24,
    num_workers=0,
    sampler=dict(epoch_size=1000 * 24),
    dataset=dict(
        _delete_=True,
        type="Mixed",
        parts=dict(source=dict(_source, pipeline=_pipeline, preload=False, cache_mb=4000)),
    ),
)
val_cfg = val_dataloader = val_evaluator = None

_frozen = {key: dict(lr_mult=0) for key in ("backbone", "neck", "head.")}
optim_wrapper = dict(optimizer=dict(lr=8e-4), paramwise_cfg=dict(custom_keys=_frozen))
train_cfg = dict(max_iters=2900)
custom_hooks = [dict(type="EMAHook", momentum=0.005, update_buffers=True)]
