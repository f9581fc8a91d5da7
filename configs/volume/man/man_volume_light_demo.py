# The light MAN with a volume branch.
_base_ = ["../../_base_/light_demo.py", "../../counting/man/_light.py"]

model = dict(head=dict(type="VolumeBranchHead"))
# At the usual rate the attention layers make every token alike, and the map falls to nothing.
optim_wrapper = dict(optimizer=dict(lr=6e-4), paramwise_cfg=dict(backbone_lr_mult=0.375))
