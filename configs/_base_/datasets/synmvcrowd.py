# SynMVCrowd's multi-view benchmark: five views, and patches of the ground.
data_root = "data/SynMVCrowd"
data = dict(type="SynMVCrowd", views=5, max_side=1280)
uses = dict(train=["data"], val=["data"], test=["data"])
_views = dict(data, data_root=data_root)
train_dataloader = dict(
    batch_size=1,
    num_workers=4,
    sampler=dict(type="SeededSampler", epoch_size=1500),
    dataset=dict(
        _views, split="train", pipeline=[dict(type="RandomGroundPatches", side=200, count=3)]
    ),
)
_in_order = dict(num_workers=4, sampler=dict(type="DefaultSampler", shuffle=False))
val_dataloader = dict(_in_order, dataset=dict(_views, split="val"))
test_dataloader = dict(_in_order, dataset=dict(_views, split="test", draws=5))
val_evaluator = test_evaluator = [dict(type="GroundMetric", radius_m=0.5), dict(type="CountMetric")]
