# Loaders of the light multi-view methods. A file beside runtime.py adds `data`.
augmented = dict(
    cache_mb=1000,
    pipeline=[
        dict(type="EachView", transforms=[dict(type="RandomFlip")]),
        dict(type="RandomGroundFlip"),
    ],
)
uses = dict(train=["data", "augmented"], val=["data"], test=["data"])
train_dataloader = dict(
    batch_size=1,
    sampler=dict(type="SeededSampler", epoch_size=200),
    dataset=dict(augmented, split="train"),
)
val_dataloader, test_dataloader = (
    dict(sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split=split))
    for split in ("val", "test")
)
val_evaluator = test_evaluator = [dict(type="GroundMetric", radius_m=0.5), dict(type="CountMetric")]
