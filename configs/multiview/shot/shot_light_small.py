# SHOT on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "_light.py"]

model = dict(fusion=dict(views=5, heights_m=(0.6, 1.0, 1.3, 1.6)))
