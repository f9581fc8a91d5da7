# Bayesian+'s network, loss and schedule. Six later methods change its loss or its neck.
model = dict(
    type="ImageEstimator",
    backbone=dict(type="TimmPyramid", name="vgg19.tv_in1k", strides=(16,), out_indices=(4,)),
    neck=dict(type="Enlarge"),
    head=dict(
        type="DensityHead",
        widths=(256, 128),
        out_kernel=1,
        out_bias=True,
        density_scale=1.0,
        codec=dict(type="DensityCodec", quantity="count"),
        loss=dict(type="BayesianLoss"),
        peaks=dict(type="HillPeaks"),
    ),
)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-5, weight_decay=1e-4))
train_cfg = dict(by_epoch=True, max_epochs=1000, val_interval=5)
