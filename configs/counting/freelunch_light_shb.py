# FreeLunch's losses on the light network.
_base_ = "dm_count_light_shb.py"

model = dict(head=dict(feature_loss=dict(type="RegionContrastLoss")))
