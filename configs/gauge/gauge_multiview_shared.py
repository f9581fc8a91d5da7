# A ground network on top of `gauge`, which stays frozen. No weights are packaged for it.
_base_ = ["../_base_/runtime.py", "_people.py", "../_base_/schedules/gauge.py"]

model = dict(
    _delete_=True,
    type="MultiViewEstimator",
    backbone=dict(
        type="SharedFinder",
        **{part: _base_.model[part] for part in ("backbone", "neck", "head")},
        adapter=dict(type="TopDown", width=64, channels=32),
        pretrained="gauge",
    ),
    fusion=dict(type="ColumnFusion", channels=64),
    head=dict(type="GroundHead", width=48),
    joint_patches=True,
)

source = dict(
    type="SynMVCrowd",
    data_root="simulate:rig_diverse",
    cell_m=0.1,
    min_side_m=0,
    margin_m=1.0,
    hidden=True,
)
_each_view = [
    dict(type="RandomFlip"),
    dict(type="RandomColour"),
    dict(type="RandomDegrade"),
    dict(type="RandomRuin", probability=0.02),
    dict(type="RandomCondition", probability=0.08, names=["dusk", "fog", "infrared"]),
    dict(
        type="RandomCondition",
        probability=0.06,
        names=["darkness", "emergency_light", "smoke", "glare", "lost_focus", "compression"],
        worst=0.4,
    ),
]
uses = dict(train=["source"], val=["source"], test=["source"])
train_dataloader = dict(
    batch_size=12,
    num_workers=14,
    collate_fn=dict(type="crowdtool.shared_collate"),
    sampler=dict(type="SeededSampler", epoch_size=2000 * 12),
    dataset=dict(
        source,
        split="train",
        views=(1, 4),
        pipeline=[
            dict(type="EachView", transforms=_each_view),
            dict(type="RandomCameraError"),
            dict(type="RandomGroundFlip"),
            dict(type="RandomGroundPatches", side=112, count=1, full=True),
        ],
    ),
)
_in_order = dict(type="DefaultSampler", shuffle=False)
val_dataloader = dict(sampler=_in_order, dataset=dict(source, split="val", views=(1, 4)))
test_dataloader = dict(sampler=_in_order, dataset=dict(source, split="test", views=4))
val_evaluator = test_evaluator = [
    dict(type="GroundMetric", radius_m=0.5),
    dict(type="CountMetric"),
    dict(type="VolumeMetric"),
]

optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=dict(backbone_lr_mult=1.0))
train_cfg = dict(max_epochs=None, max_iters=4000, val_interval=100_000)
custom_hooks = [dict(type="EMAHook", momentum=0.004), dict(type="IntervalHook")]
