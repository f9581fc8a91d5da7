data_root = "data/ShanghaiTech"
train_dataloader = dict(
    batch_size=8,
    num_workers=4,
    sampler=dict(type="SeededSampler"),
    dataset=dict(
        type="ShanghaiTech",
        part="B",
        split="train",
        pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=0.5), dict(type="RandomFlip")],
    ),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="ShanghaiTech", part="B", split="val", max_side=2048),
)
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="ShanghaiTech", part="B", split="test", max_side=2048),
)
val_evaluator = [dict(type="CountMetric")]
test_evaluator = [dict(type="CountMetric"), dict(type="LocalizationMetric")]
