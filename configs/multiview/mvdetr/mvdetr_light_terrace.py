# MVDeTr on the light network, for EPFL Terrace.
_base_ = ["../../_base_/light_terrace.py", "_light.py"]
