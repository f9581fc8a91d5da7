# Adversarial adaptation to all of Part B's images, with `labelled.share` of its labels.
_base_ = "shb_unlabelled.py"

train_dataloader = dict(
    dataset=dict(
        parts=dict(labelled=dict(uses=["target", "labelled", "crops"])),
        odds=dict(source=3, unlabelled=1, labelled=4),
    )
)
