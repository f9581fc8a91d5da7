# The oracle row. Test cliff's checkpoint with it.
_base_ = "cliff.py"

model = dict(true_boxes=True)
