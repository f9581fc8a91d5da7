# configs/steerer_v.py with each person's whole volume on the head.
_base_ = "../steerer_v.py"

model = dict(head=dict(codec=dict(quantity="head_volume")))
