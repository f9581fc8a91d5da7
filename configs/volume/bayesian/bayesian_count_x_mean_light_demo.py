# The light Bayesian+, scored as its count times the mean training volume.
_base_ = ["../../_base_/light_demo.py", "../../_base_/models/light.py"]
