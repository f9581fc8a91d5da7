# P2PNet on the light network.
_base_ = ["../../_base_/light_shb.py", "_light.py"]
