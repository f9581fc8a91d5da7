# With MMDetection's RTMDet-tiny as the detector. It needs the `det` extra: see docs/model-zoo.md.
_base_ = "cliff_light.py"

model = dict(
    detector=dict(
        _delete_=True,
        type="MMDetDetector",
        mmdet_config="mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py",
        changes=dict(
            data_preprocessor=dict(pad_size_divisor=32),
            backbone=dict(norm_cfg=dict(type="BN")),
            neck=dict(norm_cfg=dict(type="BN")),
            bbox_head=dict(num_classes=1, norm_cfg=dict(type="BN")),
        ),
    )
)
