# Adversarial adaptation to Part B's images, with none of its labels.
_base_ = "../_base_/adaptation/shb.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=_base_.model,
    discriminator=dict(type="PatchDiscriminator"),
)
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(uses=["source", "crops"]),
            unlabelled=dict(uses=["target", "crops"], unlabelled=True),
        ),
        odds=dict(source=1, unlabelled=1),
    )
)
