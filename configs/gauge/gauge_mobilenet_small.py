# Gauge with the data, extractor and time of baseline_mobilenet_small, for comparing the two.
_base_ = ["../multiview/baseline/_mobilenet_schedule.py", "../multiview/baseline/_mobilenet.py"]

model = dict(
    view_neck=None,
    image_head=dict(_delete_=True, type="GaugeHead", width=16),
    image_weight=2.0,
    fusion=dict(_delete_=True, type="ColumnFusion", channels=32, heights_m=(0.4, 0.9, 1.3, 1.6)),
    head=dict(
        _delete_=True,
        type="GaugeHead",
        width=32,
        dilations=(1, 2, 1),
        sigma=0.5,
        peaks=dict(least=0.25, reach=1.25),
    ),
)
optim_wrapper = dict(clip_grad=dict(max_norm=20.0))
data_root = "simulate:rig_small"
_dataset = dict(type="SynMVCrowd", data_root=data_root, views=5, min_side_m=0)
# Fewer views in a step leave time for more steps.
train_dataloader = dict(sampler=dict(epoch_size=330), dataset=dict(_dataset, views=(2, 5)))
val_dataloader = dict(dataset=dict(_dataset, draws=2))
test_dataloader = dict(dataset=dict(_dataset, draws=5))
