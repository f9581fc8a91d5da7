# TrackTacular's detector.
_base_ = "earlybird.py"

model = dict(fusion=dict(heights_m=(0.25, 0.75, 1.25, 1.75), widths=(16,)))
