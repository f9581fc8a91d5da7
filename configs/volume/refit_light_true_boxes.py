# The oracle row. Test refit_light's checkpoint with it.
_base_ = "refit_light.py"

model = dict(true_boxes=True)
