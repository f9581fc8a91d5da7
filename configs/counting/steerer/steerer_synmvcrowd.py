# STEERER on SynMVCrowd's single images.
_base_ = ["_recipe.py", "../../_base_/datasets/synmvcrowd_views.py"]

crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=0.5), dict(type="RandomFlip")]
)
train_dataloader = dict(dataset=dict(_base_.data, **crops, data_root=_base_.data_root))
val_dataloader = test_dataloader = dict(dataset=dict(_base_.data, data_root=_base_.data_root))
