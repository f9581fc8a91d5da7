# The light CLIFF with MMDetection's RTMDet-tiny as its detector. README.md says how to install it.
_base_ = ["../../_base_/light_demo.py", "_light.py"]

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
data = dict(_base_.data, bodies=True)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)
