# With mean squared error in place of the transport loss.
_base_ = "baseline.py"

model = dict(head=dict(loss=dict(type="DensityMSELoss")))
