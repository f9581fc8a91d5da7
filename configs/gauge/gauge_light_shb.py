# Gauge's neck and head, at the other light methods' budget.
_base_ = ["../_base_/light_shb.py", "_light.py"]
