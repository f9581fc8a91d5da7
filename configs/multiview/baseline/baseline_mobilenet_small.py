# The MobileNetV4 baseline with the transport loss, on simulated rigs made on first use.
_base_ = ["_mobilenet_schedule.py", "_mobilenet.py"]

# At the published unit of 40 m, a metre's error costs too little to learn from in a short run.
# At 1 m, transport would drop half of the people if `count_weight` did not keep the total.
# This loss is far larger than squared error, so the 2D loss is raised to match.
model = dict(
    head=dict(
        loss=dict(type="UnbalancedOTLoss", unit=1.0, count_weight=0.02), codec=dict(sigma=1.0)
    ),
    image_weight=30.0,
)
data_root = "simulate:rig_small"
_dataset = dict(type="SynMVCrowd", data_root=data_root, views=5, min_side_m=0)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=dict(_dataset, draws=2))
test_dataloader = dict(dataset=dict(_dataset, draws=5))
