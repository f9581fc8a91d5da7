# SynMVCrowd's baseline (IJCV 2026) with the transport loss. README.md has its first stage.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/synmvcrowd.py",
    "../../_base_/schedules/synmvcrowd.py",
    "_model.py",
]

default_hooks = dict(checkpoint=dict(metric="ground/moda", higher_is_better=True))
