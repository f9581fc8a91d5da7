# A narrow PET on the light network.
import sys

_base_ = ["../../../configs/_base_/light_shb.py", "../../../configs/_base_/models/light.py"]

sys.path.append("{{fileDirname}}/..")  # where plain mmengine finds the module
custom_imports = dict(imports=["crowdtool_pet"])

model = dict(
    tile=256,
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=128),
    backbone=dict(strides=(4, 8, 16), out_indices=(0, 1, 2)),
    neck=dict(channels=32, outputs=2),
    head=dict(
        _delete_=True,
        type="QuadtreeHead",
        width=32,
        heads=2,
        hidden=64,
        encoder_windows=[(8, 16)],
        decoder_layers=1,
        reach=4.0,
        warmup_epochs=1,
        threshold=None,
    ),
)
