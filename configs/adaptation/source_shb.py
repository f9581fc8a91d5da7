# Gauge trained on simulation alone. Testing it is the direct test on ShanghaiTech Part B.
_base_ = "_shb.py"

load_from = None
source = dict(_base_.source, share=1.0)
# A slow backbone keeps more of what ImageNet taught it about real pictures.
optim_wrapper = dict(optimizer=dict(lr=1.5e-3), paramwise_cfg=dict(backbone_lr_mult=0.06))
uses = dict(train=["source", "crops"])
train_dataloader = dict(
    batch_size=48, sampler=dict(epoch_size=400 * 48), dataset=dict(source, **_base_.crops)
)
train_cfg = dict(max_epochs=10)
