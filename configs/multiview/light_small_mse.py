# With mean squared error in place of the transport loss.
_base_ = "light_small.py"

model = dict(head=dict(loss=dict(_delete_=True, type="DensityMSELoss")), image_weight=1.0)
optim_wrapper = dict(optimizer=dict(lr=1e-3))  # at twice this, the ground layers can die
