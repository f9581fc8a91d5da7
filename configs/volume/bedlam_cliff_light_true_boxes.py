# The oracle row. Test bedlam_cliff_light's checkpoint with it.
_base_ = "bedlam_cliff_light.py"

model = dict(true_boxes=True)
