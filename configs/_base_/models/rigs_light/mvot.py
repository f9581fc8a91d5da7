# MVOT: the baseline's network, with its own transport cost.
_base_ = "baseline.py"

model = dict(head=dict(loss=dict(type="MahalanobisOTLoss")))
