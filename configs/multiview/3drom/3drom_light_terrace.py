# 3DROM on the light network, for EPFL Terrace.
_base_ = ["../../_base_/light_terrace.py", "_light.py"]

augmented = dict(
    _base_.augmented, pipeline=[dict(type="RandomOccluders", count=3), *_base_.augmented.pipeline]
)
train_dataloader = dict(dataset=augmented)
