# GramFormer (Lin et al., AAAI 2024). Tiles keep its attention within memory.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "../../_base_/models/vgg19_density.py",
]

model = dict(
    tile=1024,
    neck=dict(type="Chain", attend=dict(type="GraphAttention"), enlarge=dict(type="Enlarge")),
)
crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=512, min_zoom=0.75, max_zoom=1.25),
        dict(type="RandomFlip"),
        dict(type="RandomGrey"),
    ]
)
optim_wrapper = dict(optimizer=dict(lr=5e-6))
