# Adversarial adaptation of SynMVCrowd's baseline, step 2: the ground layers, on both sets' labels.
_base_ = "_baseline.py"

load_from = "work_dirs/adversarial_extractor_baseline_wildtrack/last.pth"
model = dict(frozen_extractor=True)
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=dict(source=["source", "crops"], labelled=["target", "labelled", "crops"]))
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **_base_.crops),
            labelled=dict(_target, **_base_.labelled, **_base_.crops),
        ),
        odds=dict(source=1, labelled=1),
    )
)
