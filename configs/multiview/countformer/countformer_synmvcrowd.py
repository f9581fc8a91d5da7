# CountFormer (Mo et al., ECCV 2024).
_base_ = "../mvms/mvms_synmvcrowd.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="TimmPyramid",
        name="swin_tiny_patch4_window7_224.ms_in1k",
        strict_img_size=False,
    ),
    neck=dict(type="FeaturePyramid", outputs=4),
    image_scales=1,
    image_head=dict(kernel=3, out_kernel=1, activation="none", density_scale=100.0),
    image_weight=0.1,
    fusion=dict(_delete_=True, type="VolumeTransformer"),
    head=dict(_delete_=True, type="VoxelHead", levels=32, top_m=2.4, beta=0.1),
)
train_dataloader = dict(
    dataset=dict(max_side=960, pipeline=[dict(type="RandomGroundPatches", count=1)])
)
val_dataloader = test_dataloader = dict(dataset=dict(max_side=960))
optim_wrapper = dict(optimizer=dict(_delete_=True, type="AdamW", lr=1e-5, weight_decay=0.01))
train_cfg = dict(max_epochs=400)
