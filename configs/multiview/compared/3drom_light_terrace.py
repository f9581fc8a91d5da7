_base_ = ["../../_base_/light_terrace.py", "../../_base_/models/rigs_light/3drom.py"]

augmented = dict(pipeline=[dict(type="RandomOccluders", count=3), *_base_.augmented.pipeline])
