# The light MAN with a volume branch.
_base_ = ["../_base_/light_demo.py", "../_base_/models/man_light.py"]

model = dict(head=dict(type="VolumeBranchHead"))
