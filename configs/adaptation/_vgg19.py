# SynMVCrowd's VGG19 counter, from its single images to ShanghaiTech Part B. The paper gives no
# schedule for this.
_base_ = ["../_base_/runtime.py", "../_base_/models/vgg19_density.py"]

model = dict(head=dict(codec=dict(sigma=3 / 8), loss=dict(type="DensityMSELoss", summed=True)))
data_root = "data/ShanghaiTech"
source = dict(type="RigViews", rig=dict(type="SynMVCrowd"), data_root="data/SynMVCrowd")
target = dict(type="ShanghaiTech", part="B")
# These hold for any target. A crop of a smaller image would be padded, and betray its domain.
as_target = dict(short_side=(512, 2048), hold_out=False, target_domain=True)
labelled = dict(share=1.0)
crops = dict(
    split="train",
    pipeline=[dict(type="RandomZoomCrop", size=512, min_zoom=1), dict(type="RandomFlip")],
)
load_from = "work_dirs/source_vgg19_shb/last.pth"
train_dataloader = dict(
    batch_size=8, num_workers=4, sampler=dict(type="SeededSampler", epoch_size=4000)
)
train_cfg = dict(max_epochs=20, val_interval=1)
val_cfg = None
uses = dict(test=["target", "as_target"])
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(target, **as_target, data_root=data_root, split="test"),
)
test_evaluator = [dict(type="CountMetric")]
