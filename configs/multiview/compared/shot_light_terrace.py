_base_ = ["../../_base_/light_terrace.py", "../../_base_/models/rigs_light/shot.py"]
