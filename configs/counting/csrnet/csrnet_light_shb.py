# CSRNet's dilated layers and squared error, on the light network.
_base_ = ["../../_base_/light_shb.py", "../../_base_/models/light.py"]

model = dict(
    head=dict(
        widths=(32, 32, 16),
        dilations=(2, 2, 2),
        codec=dict(sigma=15 / 8),
        loss=dict(type="DensityMSELoss", summed=True),
    )
)
