# The second half of `gauge` for one processor core: only the network that finds people learns.
_base_ = "gauge.py"

_pipelines = {
    name: [
        dict(step, size=256) if step.type == "RandomZoomCrop" else step
        for step in part.pipeline
        if step.type != "CutBodies"
    ]
    for name, part in _base_.train_dataloader.dataset.parts.items()
}
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(epoch_size=200 * 8),
    dataset=dict(
        parts={
            name: dict(pipeline=pipeline, preload=False, cache_mb=2500)
            for name, pipeline in _pipelines.items()
        }
    ),
)

# So few steps would unsettle what the first weights know, so that part moves slowly or not at all.
_rates = {"backbone": 0.03, "neck": 0.1, "head.layers": 0.1, "head.amounts": 0.1}
_rates |= {f"backbone.net.{early}": 0 for early in ("stem", "stages_0", "stages_1")}
_rates |= {"bodies": 0, "bodies.backbone": 0}
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys={key: dict(lr_mult=rate) for key, rate in _rates.items()})
)
train_cfg = dict(max_iters=1800)
custom_hooks = [
    dict(type="EMAHook", momentum=0.005, update_buffers=True),
    dict(type="IntervalHook"),
]
