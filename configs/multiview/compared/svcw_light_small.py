_base_ = ["../../_base_/light_rig_small.py", "../../_base_/models/rigs_light/svcw.py"]

model = dict(fusion=dict(height_m=1.55))
