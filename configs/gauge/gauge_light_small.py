# Gauge on the light network, for simulated rigs.
_base_ = ["../_base_/light_rig_small.py", "_light_rig.py"]
