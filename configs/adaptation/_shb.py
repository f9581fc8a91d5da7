# From simulated images to ShanghaiTech Part B.
_base_ = [
    "../_base_/runtime.py",
    "_schedule.py",
    "../gauge/_model.py",
    "../_base_/datasets/images_simulated.py",
]

data_root = "data/ShanghaiTech"
source = dict(share=0.25)  # adaptation needs only a reminder of it
target = dict(type="ShanghaiTech", part="B", target_domain=True)
load_from = "work_dirs/source_shb/last.pth"
train_dataloader = dict(batch_size=24, sampler=dict(epoch_size=400 * 24))
val_cfg = None
uses = dict(test=["target"])
test_dataloader = dict(dataset=dict(target, data_root=data_root, split="test"))
