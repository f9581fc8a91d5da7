# STEERER (Han et al., ICCV 2023).
_base_ = ["../images.py", "../models/steerer_hrnet_w48.py", "../schedules/adamw_cosine.py"]

crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=768, min_zoom=0.5), dict(type="RandomFlip")]
)
train_dataloader = dict(batch_size=8)
