# TrackTacular's detector (Teepe et al., CVPR 2024 workshops), on single instants. For any
# number of views, add:  --cfg-options model.fusion.views=None 'model.fusion.widths=[]'
_base_ = "../earlybird/earlybird_synmvcrowd.py"

model = dict(
    image_head=dict(weights=(1, 0, 0)),
    fusion=dict(heights_m=(0.25, 0.75, 1.25, 1.75), widths=(128,), compress=(256, 256)),
    head=dict(threshold=0.5),
)
