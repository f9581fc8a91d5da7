# SynMVCrowd's baseline. Its Gaussians have variances of 5 cells on the ground and 2.5 in a view.
model = dict(
    type="MultiViewEstimator",
    backbone=dict(type="DilatedResNet", name="resnet18.a1_in1k"),
    image_head=dict(
        type="DensityHead",
        widths=(64,),
        out_kernel=1,
        out_bias=True,
        activation="none",
        codec=dict(type="DensityCodec", quantity="count", sigma=2.5**0.5, radius=10),
        loss=dict(type="DensityMSELoss"),
    ),
    view_neck=dict(type="SpatialSelection"),
    fusion=dict(type="GroundProjection", channels=512, heights_m=(1.75,)),
    head=dict(
        type="DensityHead",
        widths=(512, 512),
        codec=dict(type="DensityCodec", quantity="count", sigma=5**0.5, radius=20),
        loss=dict(type="UnbalancedOTLoss"),
        peaks=dict(type="RelativePeaks", threshold=0.2, radius=0.5),
    ),
)
