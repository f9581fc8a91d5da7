# EarlyBird's detector on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "_light.py"]

model = dict(fusion=dict(views=5, heights_m=(1.55,)))
