# CountFormer on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_counting.py", "../../_base_/models/light_rig.py"]

model = dict(
    neck=dict(outputs=2),
    fusion=dict(
        _delete_=True,
        type="VolumeTransformer",
        widths=(16, 16),
        layers=(1, 1),
        points=(2, 2),
        heads=2,
        levels=4,
        top_m=2.1,
        out_widths=(16, 8),
    ),
    head=dict(_delete_=True, type="VoxelHead", levels=4, top_m=2.1, sigma=2.0, beta=1.0),
)
