# APGCC as published, on ShanghaiTech Part B.
import sys

_base_ = [
    "../../../configs/counting/p2pnet/_recipe.py",
    "../../../configs/_base_/datasets/shanghaitech.py",
]

sys.path.append("{{fileDirname}}/..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_apgcc"])

model = dict(neck=dict(type="AtrousPair"), head=dict(type="GuidedPointHead"))
train_dataloader = dict(dataset=dict(_base_.data, **_base_.crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
