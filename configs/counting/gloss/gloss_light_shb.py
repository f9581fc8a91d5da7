# GLoss on the light network, with distances in the unit of the paper's crops.
_base_ = ["../../_base_/light_shb.py", "../../_base_/models/light.py"]

model = dict(head=dict(loss=dict(type="GeneralizedLoss", unit=512.0)))
