# With mean squared error in place of the transport loss.
_base_ = "baseline_synmvcrowd.py"

model = dict(head=dict(loss=dict(type="DensityMSELoss")))
