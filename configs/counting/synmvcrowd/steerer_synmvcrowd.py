_base_ = ["../../_base_/methods/steerer.py", "../../_base_/datasets/synmvcrowd_views.py"]

crops = dict(
    pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=0.5), dict(type="RandomFlip")]
)
