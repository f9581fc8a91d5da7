_base_ = ["../../_base_/methods/csrnet.py", "../../_base_/datasets/synmvcrowd_views.py"]

crops = dict(pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=1), dict(type="RandomFlip")])
model = dict(head=dict(codec=dict(sigma=3 / 8)))
