# A narrow APGCC on the light backbone.
import sys

_base_ = ["../../../configs/_base_/light_shb.py", "../../../configs/_base_/models/light.py"]

sys.path.append("{{fileDirname}}/..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_apgcc"])

model = dict(
    tile=256,  # the neck pools over its whole input
    neck=dict(_delete_=True, type="AtrousPair", width=24, dropout=0.0),
    head=dict(
        _delete_=True,
        type="GuidedPointHead",
        widths=(48, 32),
        reach=1.0,
        guidance=0.002,  # at the paper's 0.2, a short run learns little else
        threshold=None,
        loss=dict(type="PointSetLoss"),
    ),
)
custom_hooks = [dict(type="FreezeNormHook", share=0.25)]
