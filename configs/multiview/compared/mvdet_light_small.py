_base_ = ["../../_base_/light_rig_small.py", "../../_base_/models/rigs_light/mvdet.py"]

model = dict(fusion=dict(views=5, heights_m=(1.55,)))
