# The last part of `gauge` for one processor core: only the reader of viewing angles learns.
_base_ = "gauge_cpu_bodies.py"

_cut, _token = _base_.train_dataloader.dataset.parts.source.pipeline
train_dataloader = dict(
    batch_size=14,
    sampler=dict(epoch_size=1000 * 14),
    dataset=dict(parts=dict(source=dict(pipeline=[dict(_cut, most=8, camera_share=0), _token]))),
)
_rates = {"bodies": 0, "bodies.backbone": 0, "bodies.angle": 1}
optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    paramwise_cfg=dict(custom_keys={key: dict(lr_mult=rate) for key, rate in _rates.items()}),
)
train_cfg = dict(max_iters=1200)
custom_hooks = [dict(type="EMAHook", momentum=0.02, update_buffers=True)]
