# Adversarial adaptation to Part B's images, with none of its labels.
_base_ = "_shb.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=_base_.model,
    discriminator=dict(type="PatchDiscriminator"),
)
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=dict(source=["source", "crops"], unlabelled=["target", "crops"]))
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **_base_.crops),
            unlabelled=dict(_target, **_base_.crops, unlabelled=True),
        ),
        odds=dict(source=1, unlabelled=1),
    )
)
