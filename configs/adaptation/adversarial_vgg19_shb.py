# SynMVCrowd's VGG19 counter, adapted to the target's images, with `labelled.share` of its labels.
_base_ = "_vgg19.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=_base_.model,
    discriminator=dict(type="FlatDiscriminator"),
)
_target = dict(_base_.target, **_base_.as_target, data_root=_base_.data_root, **_base_.crops)
uses = dict(
    train=dict(
        source=["source", "crops"],
        unlabelled=["target", "as_target", "crops"],
        labelled=["target", "as_target", "labelled", "crops"],
    )
)
train_dataloader = dict(
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **_base_.crops),
            unlabelled=dict(_target, unlabelled=True),
            labelled=dict(_target, **_base_.labelled),
        ),
        odds=dict(source=2, unlabelled=1, labelled=1),
    )
)
