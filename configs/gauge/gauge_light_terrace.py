# Gauge on the light network, for EPFL Terrace.
_base_ = ["../_base_/light_terrace.py", "_light_rig.py"]

model = dict(head=dict(sigma=1.0, peaks=dict(reach=2.5)))
