# SynMVCrowd's baseline, fine-tuned on `labelled.share` of Wildtrack. It is also the direct test.
_base_ = "_baseline.py"

_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=["target", "labelled", "crops"])
train_dataloader = dict(dataset=dict(_target, **_base_.labelled, **_base_.crops))
