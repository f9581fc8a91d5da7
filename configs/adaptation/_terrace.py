# From simulated rigs to EPFL Terrace.
_base_ = [
    "../_base_/runtime.py",
    "_schedule.py",
    "../gauge/_model_multiview.py",
    "../_base_/datasets/rigs_simulated.py",
]

data_root = "data/EPFL_Terrace"
# Adaptation sees only a few hundred source frames, so they are rendered as it asks for them.
source = dict(
    _delete_=True,
    type="RenderedRigs",
    preset="rig_varied",
    cell_m=0.1,
    min_side_m=0,
    margin_m=1.0,
    hidden=True,
)
target = dict(type="Terrace", target_domain=True)
load_from = "gauge-multiview"  # trained on simulation alone
train_dataloader = dict(batch_size=2, sampler=dict(epoch_size=150 * 2), num_workers=0)
val_cfg = None
uses = dict(test=["target"])
test_dataloader = dict(dataset=dict(target, data_root=data_root, split="test"))
