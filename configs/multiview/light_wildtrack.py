# The light baseline on Wildtrack.
_base_ = "../_base_/multiview_light.py"

data_root = "data/Wildtrack"
_dataset = dict(type="Wildtrack", max_side=960)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=_dataset)
test_dataloader = dict(dataset=_dataset)
