# A narrow CLTR on crops of 128 pixels, whose queries start out looking at their own place.
_base_ = ["../../_base_/light_shb.py", "../../_base_/models/light.py"]

model = dict(
    tile=128,
    data_preprocessor=dict(type="ImagePreprocessor", pad_multiple=128),
    head=dict(
        _delete_=True,
        type="QueryPointHead",
        width=64,
        queries=100,
        encoder_layers=1,
        decoder_layers=2,
        heads=4,
        hidden=128,
        dropout=0.0,
        waves=4.0,
        temperature=8.0,
        locality=5.0,
        threshold=None,
        loss=dict(type="FocalSetLoss", point_weight=1.0, point_cost=30.0),
    ),
)
crops = dict(
    _base_.crops,
    pipeline=[
        dict(type="RandomZoomCrop", size=128, min_zoom=0.8, overshoot=0.6),
        dict(type="RandomFlip"),
    ],
)
train_dataloader = dict(batch_size=12, sampler=dict(epoch_size=2400), dataset=crops)
