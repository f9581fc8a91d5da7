# Gauge with the data, backbone and time of multiview/light_small.py, for comparing the two.
_base_ = "../multiview/light_small.py"

model = dict(
    neck=dict(_delete_=True, type="TopDown", width=32, channels=16),
    view_neck=None,
    image_head=dict(_delete_=True, type="GaugeHead", width=16),
    image_weight=0.3,
    fusion=dict(_delete_=True, type="ColumnFusion", channels=32, heights_m=(0.4, 0.9, 1.3, 1.7)),
    head=dict(
        _delete_=True,
        type="GaugeHead",
        width=32,
        dilations=(1, 2, 1),
        sigma=0.5,
        peaks=dict(reach=1.75),
    ),
)
optim_wrapper = dict(clip_grad=dict(max_norm=20.0))
train_dataloader = dict(sampler=dict(epoch_size=260))  # its steps take longer
