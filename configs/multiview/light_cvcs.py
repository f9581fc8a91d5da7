# The light baseline on CVCS.
_base_ = "../_base_/multiview_light.py"

data_root = "data/CVCS"
model = dict(head=dict(codec=dict(sigma=1.2)))  # its cells are wider
_dataset = dict(type="CVCS", max_side=960, views=5)
train_dataloader = dict(dataset=_dataset)
val_dataloader = dict(dataset=_dataset)
test_dataloader = dict(dataset=_dataset)
