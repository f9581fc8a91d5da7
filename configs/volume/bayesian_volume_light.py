# The light Bayesian+ with a volume branch.
_base_ = "bayesian_count_x_mean_light.py"

model = dict(head=dict(type="VolumeBranchHead"))
