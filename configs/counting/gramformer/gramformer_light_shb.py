# GramFormer's attention in place of the light MAN's.
_base_ = ["../../_base_/light_shb.py", "../man/_light.py"]

_attention = dict(type="GraphAttention", heads=4, hidden=128, dropout=0.0)
model = dict(neck=dict(attend=dict(_attention, _delete_=True)), head=dict(loss=dict(kept=1.0)))
