# TrackTacular's detector on the light network, for EPFL Terrace.
_base_ = ["../../_base_/light_terrace.py", "../earlybird/_light.py"]

model = dict(fusion=dict(heights_m=(0.25, 0.75, 1.25, 1.75), widths=(16,)))
