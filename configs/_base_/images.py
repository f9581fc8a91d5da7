# Loaders for single images. A method sets `crops`, a file in datasets/ sets `data`, and the config
# that joins the two writes them into the loaders. See configs/README.md for `uses`.
crops = dict(pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=1), dict(type="RandomFlip")])
uses = dict(train=["data", "crops"], val=["data"], test=["data"])
train_dataloader = dict(
    batch_size=1, num_workers=4, sampler=dict(type="SeededSampler"), dataset=dict(split="train")
)
val_dataloader, test_dataloader = (
    dict(sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split=split))
    for split in ("val", "test")
)
val_evaluator = [dict(type="CountMetric")]
