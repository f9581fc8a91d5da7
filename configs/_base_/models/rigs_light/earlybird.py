# EarlyBird's detector.
_base_ = "mvdetr.py"

model = dict(
    fusion=dict(_delete_=True, type="VoxelFusion", views=4, heights_m=(0.0,), compress=(32, 24)),
    ground_neck=dict(type="GroundUNet", widths=(24, 32), blocks=1),
    head=dict(norm=True, learn_weights=True),
)
