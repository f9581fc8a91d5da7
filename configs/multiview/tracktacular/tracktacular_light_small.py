# TrackTacular's detector on the light network, for simulated rigs.
_base_ = ["../../_base_/light_rig_small.py", "../earlybird/_light.py"]

model = dict(fusion=dict(views=5, heights_m=(0.25, 0.75, 1.25, 1.75), widths=(16,)))
