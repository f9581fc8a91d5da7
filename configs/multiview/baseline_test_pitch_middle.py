# Tests the baseline's checkpoint on cameras pitched from -60 to -30 degrees.
_base_ = "baseline.py"

test_dataloader = dict(dataset=dict(pitch_deg=(-60, -30)))
