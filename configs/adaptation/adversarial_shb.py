# Adversarial adaptation to all of Part B's images, with `labelled.share` of its labels.
_base_ = "_shb.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=_base_.model,
    discriminator=dict(type="PatchDiscriminator"),
)
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(
    train=dict(
        source=["source", "crops"],
        unlabelled=["target", "crops"],
        labelled=["target", "labelled", "crops"],
    )
)
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **_base_.crops),
            unlabelled=dict(_target, **_base_.crops, unlabelled=True),
            labelled=dict(_target, **_base_.labelled, **_base_.crops),
        ),
        odds=dict(source=3, unlabelled=1, labelled=4),
    )
)
