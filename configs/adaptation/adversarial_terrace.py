# Adversarial adaptation, step 2: the ground layers, on the source and `labelled.share` of Terrace.
_base_ = "_terrace.py"

load_from = "work_dirs/adversarial_extractor_terrace/last.pth"
model = dict(frozen_extractor=True)
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=dict(source=["source", "crops"], labelled=["target", "labelled", "crops"]))
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **_base_.crops, views=4),
            labelled=dict(_target, **_base_.labelled, **_base_.crops),
        ),
        odds=dict(source=1, labelled=1),
    )
)
