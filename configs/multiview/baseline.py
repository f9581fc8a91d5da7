# SynMVCrowd's baseline (IJCV 2026) with the transport loss. To start from 2D pre-training, train
# baseline_pretrain.py first and add:  --cfg-options load_from=work_dirs/baseline_pretrain/best.pth
_base_ = [
    "../_base_/runtime.py",
    "../_base_/models/multiview_baseline.py",
    "../_base_/datasets/rig.py",
]

data_root = "data/SynMVCrowd"
train_dataloader = dict(
    num_workers=4,
    sampler=dict(epoch_size=1500),
    dataset=dict(
        type="SynMVCrowd",
        views=5,
        max_side=1280,
        pipeline=[dict(type="RandomGroundPatches", side=200, count=3)],
    ),
)
val_dataloader = dict(num_workers=4, dataset=dict(type="SynMVCrowd", views=5, max_side=1280))
test_dataloader = dict(
    num_workers=4, dataset=dict(type="SynMVCrowd", views=5, draws=5, max_side=1280)
)

optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-4, momentum=0.9, weight_decay=1e-4))
# The paper gives the peak rate but not the rule.
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=1 / 200)
train_cfg = dict(by_epoch=True, max_epochs=200, val_interval=10)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
