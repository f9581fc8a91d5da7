# The light Bayesian+ with a volume branch.
_base_ = ["../../_base_/light_demo.py", "../../_base_/models/light.py"]

model = dict(head=dict(type="VolumeBranchHead"))
