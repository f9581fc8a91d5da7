# MAN on the light network.
_base_ = ["../_base_/light_shb.py", "../_base_/models/man_light.py"]
