# EarlyBird's detector on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_head=dict(
        _delete_=True, type="CentreHead", width=16, sigma=1.0, boxes="foot", weights=(1, 0.2, 0.2)
    ),
    fusion=dict(_delete_=True, type="VoxelFusion", views=4, heights_m=(0.0,), compress=(32, 24)),
    ground_neck=dict(type="GroundUNet", widths=(24, 32), blocks=1),
    head=dict(
        _delete_=True,
        type="CentreHead",
        width=24,
        sigma=1.25,
        radius=0.3,
        threshold=None,
        norm=True,
        learn_weights=True,
    ),
)
