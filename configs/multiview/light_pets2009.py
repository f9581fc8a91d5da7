# The light baseline on PETS2009.
_base_ = "../_base_/multiview_light.py"

data_root = "data/PETS2009"
model = dict(head=dict(codec=dict(sigma=1.2)))  # its cells are wider
_dataset = dict(type="PETS2009", max_side=960)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=_dataset)
test_dataloader = dict(dataset=_dataset)
