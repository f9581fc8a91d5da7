# The light STEERER-V with the published loss.
_base_ = "../steerer_v.py"

model = dict(head=dict(softplus=False, loss=dict(error="squared", total_weight=0.0)))
