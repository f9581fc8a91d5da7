# SVCW on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "_light.py"]

model = dict(fusion=dict(height_m=1.55))
