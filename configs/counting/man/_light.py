# MAN on the light network: two narrow layers at stride 16, run on tiles as large as the crops.
_base_ = "../../_base_/models/light.py"

model = dict(
    tile=256,
    backbone=dict(strides=(16,), out_indices=(2,)),
    neck=dict(
        _delete_=True,
        type="Chain",
        narrow=dict(type="FeaturePyramid", channels=64, norm=True),
        attend=dict(type="RegionAttention", layers=2, hidden=128, dropout=0.0, consistency=0.01),
        enlarge=dict(type="Enlarge"),
    ),
    head=dict(loss=dict(kept=0.9)),
)
