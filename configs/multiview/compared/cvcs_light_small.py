_base_ = ["../../_base_/light_rig_counting.py", "../../_base_/models/rigs_light/cvcs.py"]
