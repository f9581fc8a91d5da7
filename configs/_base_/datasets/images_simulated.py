# The pieces of Gauge's single-image data. A config's `uses` names them.
source = dict(type="AnthroposV", data_root="simulate:varied")
crops = dict(
    split="train",
    cache_mb=8000,
    preload=True,
    pipeline=[
        dict(type="RandomZoomCrop", size=384, min_zoom=0.7, overshoot=0.3),
        dict(type="RandomFlip"),
        dict(type="RandomColour"),
        dict(type="RandomDegrade"),
        dict(type="RandomBlank"),
    ],
)
train_dataloader = dict(batch_size=48, num_workers=4, sampler=dict(type="SeededSampler"))
test_dataloader = dict(sampler=dict(type="DefaultSampler", shuffle=False))
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]
