# configs/steerer_v.py with the published loss.
_base_ = ["../../_base_/short_demo.py", "_light.py"]

model = dict(head=dict(softplus=False, loss=dict(error="squared", total_weight=0.0)))
