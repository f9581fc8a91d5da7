# 3DROM on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "_light.py"]

model = dict(fusion=dict(views=5, heights_m=(0.7, 1.0, 1.3, 1.6)))
augmented = dict(
    _base_.augmented, pipeline=[dict(type="RandomOccluders", count=10), *_base_.augmented.pipeline]
)
train_dataloader = dict(dataset=augmented)
