# NoisyCC (Wan and Chan, NeurIPS 2020).
_base_ = "bayesian.py"

model = dict(neck=dict(mode="nearest"), head=dict(loss=dict(type="NoisyLoss")))
optim_wrapper = dict(optimizer=dict(lr=3e-6, weight_decay=0))
