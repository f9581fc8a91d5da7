# The pieces of Gauge's multi-view data. A config's `uses` names them.
source = dict(
    type="SynMVCrowd",
    data_root="simulate:rig_varied",
    cell_m=0.1,
    min_side_m=0,
    margin_m=1.0,
    hidden=True,
)
crops = dict(
    split="train",
    pipeline=[
        dict(
            type="EachView",
            transforms=[
                dict(type="RandomFlip"),
                dict(type="RandomColour"),
                dict(type="RandomDegrade"),
            ],
        ),
        dict(type="RandomGroundFlip"),
        dict(type="RandomGroundPatches", side=112, count=1),
    ],
)
train_dataloader = dict(batch_size=4, num_workers=3, sampler=dict(type="SeededSampler"))
test_dataloader = dict(sampler=dict(type="DefaultSampler", shuffle=False))
test_evaluator = [dict(type="GroundMetric", radius_m=0.5), dict(type="CountMetric")]
