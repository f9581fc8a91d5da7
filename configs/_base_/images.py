# Loaders for single images. A method sets `crops`, and a file in datasets/ sets `data`.
_base_ = "runtime.py"

crops = dict(pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=1), dict(type="RandomFlip")])
train_dataloader = dict(
    batch_size=1,
    num_workers=4,
    sampler=dict(type="SeededSampler"),
    dataset=dict(uses=["data", "crops"], split="train"),
)
val_dataloader, test_dataloader = (
    dict(sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(uses=["data"], split=s))
    for s in ("val", "test")
)
val_evaluator = [dict(type="CountMetric")]
