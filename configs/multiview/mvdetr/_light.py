# MVDeTr on the light network.
_base_ = "../../_base_/models/light_rig.py"

model = dict(
    image_head=dict(
        _delete_=True, type="CentreHead", width=16, sigma=1.0, boxes="foot", weights=(1, 0.2, 0.2)
    ),
    fusion=dict(
        _delete_=True,
        type="ShadowTransformer",
        views=4,
        channels=24,
        layers=1,
        heads=2,
        points=2,
        hidden=48,
        dropout=0.0,
    ),
    head=dict(_delete_=True, type="CentreHead", width=24, sigma=1.25, radius=0.3, threshold=None),
)
