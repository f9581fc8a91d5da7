# CVCS: that backbone, with camera selection and a view of noise.
_base_ = "cvcs_backbone.py"

model = dict(fusion=dict(type="CameraSelection"))
