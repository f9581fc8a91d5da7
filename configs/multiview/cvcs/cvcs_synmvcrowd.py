# CVCS: its backbone model, with camera selection and a view of noise.
_base_ = "cvcs_backbone_synmvcrowd.py"

model = dict(fusion=dict(type="CameraSelection"))
