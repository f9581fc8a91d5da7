_base_ = ["../../_base_/light_rig_small.py", "../../_base_/models/rigs_light/tracktacular.py"]

model = dict(fusion=dict(views=5))
