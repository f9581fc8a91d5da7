# P2PNet on the light network. Validation sets its threshold.
_base_ = "../../_base_/models/light.py"

model = dict(
    head=dict(
        _delete_=True,
        type="AnchorPointHead",
        width=32,
        reach=1.0,
        threshold=None,
        loss=dict(type="PointSetLoss"),
    )
)
