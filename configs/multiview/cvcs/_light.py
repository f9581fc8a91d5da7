# CVCS's backbone model on the light network: the maximum over views, and dilated layers.
_base_ = "../../_base_/models/light_rig.py"

model = dict(head=dict(dilations=(2, 2), codec=dict(sigma=2.0), density_scale=30.0, peaks=None))
