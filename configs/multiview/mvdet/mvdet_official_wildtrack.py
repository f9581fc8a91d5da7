# MVDet as its authors run it on Wildtrack, for their checkpoints. For MultiviewX, add:
#   --cfg-options data_root=data/MultiviewX data.type=MultiviewX model.fusion.views=6
_base_ = "mvdet_synmvcrowd.py"

data_root = "data/Wildtrack"
data = dict(type="Wildtrack", views=None, max_side=1280)
model = dict(
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=8),
    fusion=dict(views=7, heights_m=(0.0,), map_coordinates=True),
    head=dict(peaks=dict(radius=0.5)),
)
_data = dict(data, data_root=data_root)
train_dataloader = dict(sampler=dict(epoch_size=None), dataset=dict(_data, pipeline=[]))
val_dataloader = dict(dataset=_data)
test_dataloader = dict(dataset=dict(_data, draws=1))
