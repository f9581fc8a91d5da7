# Adversarial adaptation, step 2: the ground layers, on the source and `labelled.share` of Terrace.
_base_ = "terrace_unlabelled.py"

train_dataloader = dict(
    dataset=dict(
        parts=dict(labelled=dict(uses=["target", "labelled", "crops"])),
        odds=dict(source=1, labelled=1),
    )
)
