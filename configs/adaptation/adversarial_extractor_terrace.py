# Adversarial adaptation, step 1: the extractor, on source heads and unlabelled target views.
_base_ = "_terrace.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=dict(_base_.model, image_only=True, image_weight=1.0),
    discriminator=dict(type="PatchDiscriminator"),
)
optim_wrapper = dict(optimizer=dict(lr=1e-4))
crops = dict(
    _base_.crops,
    views=2,
    pipeline=[
        dict(
            type="EachView",
            transforms=[
                dict(type="RandomZoomCrop", size=256, min_zoom=0.9),
                dict(type="RandomFlip"),
                dict(type="RandomColour"),
            ],
        )
    ],
)
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=dict(source=["source", "crops"], unlabelled=["target", "crops"]))
train_dataloader = dict(
    batch_size=4,
    sampler=dict(epoch_size=100 * 4),
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **crops), unlabelled=dict(_target, **crops, unlabelled=True)
        ),
        odds=dict(source=1, unlabelled=1),
    ),
)
test_evaluator = [dict(type="ViewCountMetric")]
