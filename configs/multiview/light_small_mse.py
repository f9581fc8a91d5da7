# With mean squared error in place of the transport loss.
_base_ = "light_small.py"

model = dict(head=dict(loss=dict(_delete_=True, type="DensityMSELoss")), image_weight=1.0)
