# Adversarial adaptation of SynMVCrowd's baseline, step 1: the extractor, without target labels.
_base_ = "_baseline.py"

model = dict(
    _delete_=True,
    type="DomainAdapter",
    estimator=dict(_base_.model, image_only=True),
    discriminator=dict(type="FlatDiscriminator"),
)
# The discriminator takes 64 x 64 cells, which are 512 pixels.
_crop = dict(type="RandomZoomCrop", size=512, min_zoom=1)
crops = dict(split="train", pipeline=[dict(type="EachView", transforms=[_crop])])
_target = dict(_base_.target, data_root=_base_.data_root)
uses = dict(train=dict(source=["source", "crops"], unlabelled=["target", "crops"]))
train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        type="Mixed",
        parts=dict(
            source=dict(_base_.source, **crops), unlabelled=dict(_target, **crops, unlabelled=True)
        ),
        odds=dict(source=1, unlabelled=1),
    ),
)
test_evaluator = [dict(type="ViewCountMetric")]
