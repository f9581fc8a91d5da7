# APGCC as published, on ShanghaiTech Part B.
_base_ = "crowdtool::counting/p2pnet_shb.py"
custom_imports = dict(imports=["crowdtool_apgcc"])

model = dict(neck=dict(type="AtrousPair"), head=dict(type="GuidedPointHead"))
