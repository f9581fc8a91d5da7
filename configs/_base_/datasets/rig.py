# What multi-view datasets share. A config adds each dataset's `type`.
train_dataloader = dict(
    batch_size=1, sampler=dict(type="SeededSampler"), dataset=dict(split="train")
)
val_dataloader = dict(sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split="val"))
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split="test")
)
val_evaluator = [dict(type="GroundMetric", radius_m=0.5), dict(type="CountMetric")]
test_evaluator = val_evaluator
