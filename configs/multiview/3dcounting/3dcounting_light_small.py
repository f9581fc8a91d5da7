# 3DCounting on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_counting.py", "../../_base_/models/light_rig.py"]

model = dict(
    neck=dict(channels=8),
    fusion=dict(
        _delete_=True,
        type="VoxelFusion",
        views=5,
        heights_m=(0.25, 0.75, 1.25, 1.75),
        widths=(16, 16, 8),
    ),
    head=dict(_delete_=True, type="VoxelHead", levels=4, top_m=2.0, sigma=2.0, consistency=0.005),
)
