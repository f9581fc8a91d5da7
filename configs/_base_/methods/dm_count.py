# DM-Count (Wang et al., NeurIPS 2020).
_base_ = "bayesian.py"

model = dict(head=dict(activation="relu", loss=dict(type="DMCountLoss")))
train_dataloader = dict(batch_size=10)
