# SynMVCrowd's baseline, from its own data to Wildtrack. The paper gives no schedule for this.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/schedules/synmvcrowd.py",
    "../multiview/baseline/_model.py",
]

data_root = "data/Wildtrack"
source = dict(type="SynMVCrowd", data_root="data/SynMVCrowd", views=5, max_side=1280)
# The source model has learnt what a person looks like in cells of 0.2 m.
target = dict(type="Wildtrack", max_side=1280, cell_m=0.2, hold_out=False, target_domain=True)
labelled = dict(share=1.0)
crops = dict(split="train", pipeline=[dict(type="RandomGroundPatches", side=200, count=3)])
load_from = "work_dirs/baseline_synmvcrowd/best.pth"
train_dataloader = dict(
    batch_size=1, num_workers=4, sampler=dict(type="SeededSampler", epoch_size=1500)
)
train_cfg = dict(max_epochs=20, val_interval=1)
val_cfg = None
uses = dict(test=["target"])
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(target, data_root=data_root, split="test"),
)
test_evaluator = [dict(type="GroundMetric", radius_m=0.5), dict(type="CountMetric")]
