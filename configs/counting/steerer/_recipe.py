# STEERER (Han et al., ICCV 2023).
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/images.py",
    "_model.py",
    "../../_base_/schedules/adamw_cosine.py",
]

crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=0.5), dict(type="RandomFlip")]
)
train_dataloader = dict(batch_size=8)
