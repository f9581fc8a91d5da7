# 3DROM (Qiu et al., ECCV 2022), with its planes hung from head height.
_base_ = "../mvdet/mvdet_synmvcrowd.py"

model = dict(
    fusion=dict(heights_m=(1.75, 1.6, 1.45, 1.15, 0.85)), ground_neck=dict(type="DeformableConv")
)
train_dataloader = dict(
    dataset=dict(pipeline=[dict(type="RandomOccluders"), dict(type="RandomGroundPatches")])
)
train_cfg = dict(max_epochs=50)
