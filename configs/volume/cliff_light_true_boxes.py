# The oracle row. Test cliff_light's checkpoint with it.
_base_ = "cliff_light.py"

model = dict(true_boxes=True)
