# DM-Count as published, on ShanghaiTech Part A: crops of 256 pixels.
_base_ = ["_recipe.py", "../../_base_/datasets/shanghaitech_a.py"]

crops = dict(pipeline=[dict(type="RandomZoomCrop", size=256, min_zoom=1), dict(type="RandomFlip")])
train_dataloader = dict(dataset=dict(_base_.data, **crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
