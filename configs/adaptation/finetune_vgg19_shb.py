# SynMVCrowd's VGG19 counter, fine-tuned on `labelled.share` of the target.
_base_ = "_vgg19.py"

_target = dict(_base_.target, **_base_.as_target, data_root=_base_.data_root)
uses = dict(train=["target", "as_target", "labelled", "crops"])
train_dataloader = dict(dataset=dict(_target, **_base_.labelled, **_base_.crops))
