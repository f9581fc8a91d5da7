# The light P2PNet, whose points each give their litres.
_base_ = ["../../_base_/light_demo.py", "../../counting/p2pnet/_light.py"]

model = dict(head=dict(volume=True, loss=dict(volume_weight=0.01)))
