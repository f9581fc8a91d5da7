# The ANTHROPOS-V paper's "STEERER" baseline: each person's whole volume sits on the head.
_base_ = "../steerer_v/steerer_v_hrnet_w48_anthropos_v.py"

model = dict(head=dict(codec=dict(quantity="head_volume")))
