# CVCS.
_base_ = "cvcs_backbone.py"

model = dict(fusion=dict(type="CameraSelection", width=8))
