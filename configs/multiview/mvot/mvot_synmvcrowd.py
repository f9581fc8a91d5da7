# MVOT (Zhang et al., ECCV 2024), on the network whose size SynMVCrowd's Table 10 gives for it.
_base_ = "../baseline/baseline_synmvcrowd.py"

model = dict(head=dict(loss=dict(type="MahalanobisOTLoss")))
optim_wrapper = dict(optimizer=dict(_delete_=True, type="Adam", lr=1e-4))
train_cfg = dict(max_epochs=120)
