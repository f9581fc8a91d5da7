# MCNN (Zhang et al., CVPR 2016), on grey levels from 0 to 255.
_base_ = ["../../_base_/runtime.py", "../../_base_/images.py"]

model = dict(
    type="ImageEstimator",
    data_preprocessor=dict(
        type="ImagePreprocessor", mean=(0,) * 3, std=(1 / 255,) * 3, pad_multiple=4
    ),
    backbone=dict(type="MultiColumn", init_std=0.01),
    head=dict(
        type="DensityHead",
        widths=(),
        out_kernel=1,
        out_bias=True,
        activation="relu",
        density_scale=1.0,
        init_std=0.01,
        codec=dict(type="DensityCodec", quantity="count", sigma=1.0, radius=2),
        loss=dict(type="DensityMSELoss"),
        peaks=dict(type="HillPeaks"),
    ),
)
crops = dict(pipeline=[dict(type="RandomZoomCrop", size=224, min_zoom=1), dict(type="RandomFlip")])
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-5))
# The original's epoch is nine patches of each image, so its 2,000 are 18,000 of ours.
train_cfg = dict(by_epoch=True, max_epochs=18_000, val_interval=18)
