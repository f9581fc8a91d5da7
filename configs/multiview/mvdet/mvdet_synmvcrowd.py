# MVDet (Hou et al., ECCV 2020) on SynMVCrowd. On Wildtrack it has views=7 and heights_m=(0,).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
    "../baseline/_model.py",
]

# These scales give Gaussians a peak of 1.
model = dict(
    image_head=dict(type="HeadFootHead", kernel=1, out_bias=False, density_scale=15.7),
    view_neck=None,
    fusion=dict(type="StackedViews", views=5),
    head=dict(
        widths=(512,),
        dilations=(2,),
        out_dilation=4,
        activation="none",
        density_scale=31.4,
        loss=dict(type="DensityMSELoss"),
        peaks=dict(type="MassPeaks", threshold=0.4 / 31.4, window=0.01),
    ),
)
optim_wrapper = dict(optimizer=dict(lr=0.1, momentum=0.5, weight_decay=5e-4))
param_scheduler = dict(_delete_=True, type="OneCycleLR", eta_max=0.1, by_epoch=False)
train_cfg = dict(max_epochs=10, val_interval=1)
default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
