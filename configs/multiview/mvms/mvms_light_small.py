# MVMS on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_counting.py", "_light.py"]
