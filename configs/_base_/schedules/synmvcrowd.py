# The schedule of SynMVCrowd's baseline.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-4, momentum=0.9, weight_decay=1e-4))
# The paper gives the peak rate but not the rule.
param_scheduler = dict(type="WarmupCosine", by_epoch=False, warmup=1 / 200)
train_cfg = dict(by_epoch=True, max_epochs=200, val_interval=10)
