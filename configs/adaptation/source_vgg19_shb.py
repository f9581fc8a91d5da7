# SynMVCrowd's VGG19 counter, trained on the source alone. Testing it is the direct test.
_base_ = "_vgg19.py"

load_from = None
uses = dict(train=["source", "crops"])
train_dataloader = dict(
    sampler=dict(epoch_size=15_000), dataset=dict(_base_.source, **_base_.crops)
)
