# Fine-tuning on Terrace. For a tenth of its labels, add:  --cfg-options labelled.share=0.1
_base_ = "_terrace.py"

_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=["target", "labelled", "crops"])
train_dataloader = dict(dataset=dict(_target, **_base_.labelled, **_base_.crops))
