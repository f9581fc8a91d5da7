data_root = "data/anthropos_v"
train_dataloader = dict(
    batch_size=16,
    num_workers=4,
    sampler=dict(type="SeededSampler"),
    dataset=dict(
        type="AnthroposV",
        split="train",
        max_side=1280,
        pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=0.5), dict(type="RandomFlip")],
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="AnthroposV", split="val", max_side=2048),
)
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="AnthroposV", split="test", max_side=2048),
)
val_evaluator = [dict(type="VolumeMetric")]
test_evaluator = [dict(type="VolumeMetric")]
