_base_ = ["../../_base_/light_rig_small.py", "../../_base_/models/rigs_light/mvdetr.py"]

model = dict(fusion=dict(views=5, height_m=1.55))
