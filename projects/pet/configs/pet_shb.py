# PET as published, on ShanghaiTech Part B.
import sys

_base_ = [
    "../../../configs/counting/p2pnet/_recipe.py",
    "../../../configs/_base_/datasets/shanghaitech.py",
]

sys.path.append("{{fileDirname}}/..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_pet"])

model = dict(
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=256),
    backbone=dict(strides=(4, 8, 16), out_indices=(2, 3, 4)),
    neck=dict(outputs=2),
    head=dict(_delete_=True, type="QuadtreeHead"),
)
crops = dict(
    pipeline=[
        dict(type="RandomZoomCrop", size=256, min_zoom=0.8, max_zoom=1.2),
        dict(type="RandomFlip"),
    ]
)
optim_wrapper = dict(optimizer=dict(type="AdamW", weight_decay=1e-4))
train_dataloader = dict(
    batch_size=8, dataset=dict(_base_.data, **crops, data_root=_base_.data_root)
)
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
train_cfg = dict(max_epochs=1500, val_interval=5)
