_base_ = ["schedule.py", "../models/gauge_multiview.py", "../datasets/rigs_simulated.py"]

data_root = "data/EPFL_Terrace"
target = dict(type="Terrace", target_domain=True)
load_from = "gauge-multiview"  # trained on simulation alone
train_dataloader = dict(batch_size=2, sampler=dict(epoch_size=300 * 2))
test_dataloader = dict(dataset=dict(uses=["target"], split="test"))
