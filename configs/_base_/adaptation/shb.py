_base_ = ["schedule.py", "../models/gauge.py", "../datasets/images_simulated.py"]

data_root = "data/ShanghaiTech"
source = dict(share=0.25)  # adaptation needs only a reminder of it
target = dict(type="ShanghaiTech", part="B", target_domain=True)
load_from = "work_dirs/counting_source/last.pth"
train_dataloader = dict(batch_size=24, sampler=dict(epoch_size=400 * 24))
test_dataloader = dict(dataset=dict(uses=["target"], split="test"))
