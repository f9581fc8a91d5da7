# The ANTHROPOS-V paper's "STEERER" baseline: each person's whole volume sits on the head.
_base_ = "steerer_v_hrnet_w48.py"

model = dict(head=dict(codec=dict(quantity="head_volume")))
