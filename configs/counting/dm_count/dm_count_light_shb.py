# DM-Count on the light network.
_base_ = ["../../_base_/light_shb.py", "../../_base_/models/light.py"]

model = dict(head=dict(loss=dict(type="DMCountLoss")))
