# configs/steerer_v.py with each person's whole volume on the head.
_base_ = ["../../_base_/short_demo.py", "../steerer_v/_light.py"]

model = dict(head=dict(codec=dict(quantity="head_volume")))
