# Tests the baseline's checkpoint on cameras pitched from -30 to 0 degrees.
_base_ = "baseline.py"

test_dataloader = dict(dataset=dict(pitch_deg=(-30, 0)))
