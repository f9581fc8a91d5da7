# The oracle row. Test refit's checkpoint with it.
_base_ = "refit.py"

model = dict(true_boxes=True)
