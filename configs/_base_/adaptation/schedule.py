# Adaptation starts from `load_from` and keeps its last step. Choosing a checkpoint on target
# labels would spend more of them than the run claims to.
_base_ = ["../runtime.py", "../schedules/gauge.py"]

optim_wrapper = dict(optimizer=dict(lr=4e-4), paramwise_cfg=dict(backbone_lr_mult=0.25))
train_cfg = dict(max_epochs=1)
val_cfg = None
labelled = dict(share=1.0)
