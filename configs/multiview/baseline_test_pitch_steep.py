# Tests the baseline's checkpoint on cameras pitched from -90 to -60 degrees.
_base_ = "baseline.py"

test_dataloader = dict(dataset=dict(pitch_deg=(-90, -60)))
