# A light STEERER, at the other light methods' budget.
_base_ = ["../../_base_/light_shb.py", "_light.py"]

# Part B mixes near-empty and very dense crops, which the published loss needs far longer to learn.
model = dict(head=dict(softplus=True, loss=dict(error="poisson", total_weight=2.0)))
