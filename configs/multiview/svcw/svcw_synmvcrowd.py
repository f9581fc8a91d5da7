# SVCW (Zhang et al., AAAI 2024). README.md has its two stages.
_base_ = "../baseline/baseline_synmvcrowd.py"

# The scale gives Gaussians a peak of 100.
model = dict(
    image_head=dict(out_bias=False),
    view_neck=None,
    fusion=dict(_delete_=True, type="ViewContribution", height_m=1.75),
    head=dict(
        activation="none",
        density_scale=5655.0,
        codec=dict(sigma=3.0),
        loss=dict(type="DensityMSELoss"),
        peaks=dict(threshold=0.4),
    ),
)
optim_wrapper = dict(optimizer=dict(lr=0.01), clip_grad=dict(max_norm=10.0))
param_scheduler = dict(_delete_=True, type="OneCycleLR", eta_max=0.01, by_epoch=False)
