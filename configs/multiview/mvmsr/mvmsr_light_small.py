# MVMSR on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_counting.py", "../mvms/_light.py"]

model = dict(fusion=dict(rotations=3))
