# Minutes of training from ImageNet weights. At the full rate the backbone would soon forget them.
_base_ = "adamw_cosine.py"

optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=dict(backbone_lr_mult=0.1))
param_scheduler = dict(warmup=0.05)
custom_hooks = [dict(type="FreezeNormHook", share=0.25)]
