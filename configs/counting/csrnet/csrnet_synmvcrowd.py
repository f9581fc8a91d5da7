# CSRNet on SynMVCrowd's single images.
_base_ = ["_recipe.py", "../../_base_/datasets/synmvcrowd_views.py"]

crops = dict(pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=1), dict(type="RandomFlip")])
model = dict(head=dict(codec=dict(sigma=3 / 8)))
train_dataloader = dict(dataset=dict(_base_.data, **crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
