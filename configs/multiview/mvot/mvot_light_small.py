# MVOT on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "../baseline/_light.py"]

model = dict(head=dict(loss=dict(type="MahalanobisOTLoss")))
