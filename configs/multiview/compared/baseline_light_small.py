_base_ = ["../../_base_/light_rig_small.py", "../../_base_/models/rigs_light/baseline.py"]
