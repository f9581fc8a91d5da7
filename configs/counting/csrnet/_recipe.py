# CSRNet (Li et al., CVPR 2018), on whole images. Part A and other dense sets use
# model.head.codec.adaptive=0.3 in place of the fixed 15 pixels.
_base_ = ["../../_base_/runtime.py", "../../_base_/images.py"]

model = dict(
    type="ImageEstimator",
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=8),
    backbone=dict(type="TimmPyramid", name="vgg16.tv_in1k", strides=(8,), out_indices=(3,)),
    head=dict(
        type="DensityHead",
        widths=(512, 512, 512, 256, 128, 64),
        dilations=(2,) * 6,
        out_kernel=1,
        out_bias=True,
        activation="none",
        density_scale=1.0,
        init_std=0.01,
        codec=dict(type="DensityCodec", quantity="count", sigma=15 / 8),
        loss=dict(type="DensityMSELoss", summed=True),
        peaks=dict(type="HillPeaks"),
    ),
)
crops = dict(pipeline=[dict(type="RandomFlip")])
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-7, momentum=0.95, weight_decay=5e-4))
train_cfg = dict(by_epoch=True, max_epochs=400)
