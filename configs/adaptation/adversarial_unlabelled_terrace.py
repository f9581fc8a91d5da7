# Adversarial adaptation, step 2 with no target labels: the ground layers, on the source alone.
_base_ = "_terrace.py"

load_from = "work_dirs/adversarial_extractor_terrace/last.pth"
model = dict(frozen_extractor=True)
uses = dict(train=dict(source=["source", "crops"]))
train_dataloader = dict(
    dataset=dict(type="Mixed", parts=dict(source=dict(_base_.source, **_base_.crops, views=4)))
)
