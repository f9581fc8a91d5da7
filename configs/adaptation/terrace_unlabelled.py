# Adversarial adaptation, step 2 with no target labels: the ground layers, on the source alone.
_base_ = "../_base_/adaptation/terrace.py"

load_from = "work_dirs/terrace_extractor/last.pth"
model = dict(frozen_extractor=True)
train_dataloader = dict(
    dataset=dict(type="Mixed", parts=dict(source=dict(uses=["source", "crops"], views=4)))
)
