# 3DCounting (Zhang and Chan, AAAI 2020), with its seven planes of PETS2009.
_base_ = "../mvms/mvms_synmvcrowd.py"

model = dict(
    image_scales=1,
    fusion=dict(
        _delete_=True,
        type="VoxelFusion",
        views=5,
        heights_m=[0.2 + 0.4 * n for n in range(7)],
        widths=(32, 64, 128, 64, 32, 32),
        kernel=(5, 5, 7),
    ),
    head=dict(_delete_=True, type="VoxelHead", density_scale=1000.0, consistency=0.01),
)
